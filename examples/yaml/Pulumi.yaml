name: fission-yaml
description: An App from a Pulumi YAML program. Run `pulumi-fission install` once first.
runtime: yaml

resources:
  from-yaml:
    type: fission:App
    properties:
      language: python
      sourceDir: function
      route: /from-yaml
      methods: [GET, POST]

outputs:
  url: ${from-yaml.url}
