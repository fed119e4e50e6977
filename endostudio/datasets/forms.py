from django import forms

from endostudio.datasets.models import FORMAT_NAMES


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=list(FORMAT_NAMES.items()))
    images = forms.BooleanField(label="Include the images", initial=True, required=False)
