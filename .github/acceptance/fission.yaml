# Values for Fission's chart in the acceptance workflow.
analytics: false
# kind has no load balancer, and the console's gateway should be the only way in.
routerServiceType: ClusterIP
