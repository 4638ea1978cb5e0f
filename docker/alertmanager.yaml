# Alerts show on Alertmanager's page, and go no further.
route:
  receiver: nobody
receivers:
  - name: nobody
