notifications:
  pageUrl: http://127.0.0.1:9480
  receivers:
    alertmanager:
      type: alertmanager
      url: { env: ALERTMANAGER_URL }
