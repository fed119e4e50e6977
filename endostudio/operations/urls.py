from django.urls import URLPattern

outside_institutions: list[URLPattern] = []
