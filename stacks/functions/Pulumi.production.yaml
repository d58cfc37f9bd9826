config:
  fission:namespace: production
  functions:route: /greet
  functions:greeting: Hello
  functions:cron: "@hourly"
  functions:protect: "true"
