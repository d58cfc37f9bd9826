config:
  fission:namespace: dev
  functions:route: /dev/greet
  functions:greeting: Hello from development
