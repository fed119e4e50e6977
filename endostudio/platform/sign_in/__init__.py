"""What is ours in signing in. Passwords, codes, limits and OpenID Connect are django-allauth's."""
