name: django
description: A Django project as django-admin startproject makes it
runtime: python
