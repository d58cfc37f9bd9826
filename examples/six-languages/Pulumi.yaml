name: six-languages
description: One App in each language
runtime: python
