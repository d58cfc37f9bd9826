"""A Grafana organisation and a public dashboard for each tenant."""
