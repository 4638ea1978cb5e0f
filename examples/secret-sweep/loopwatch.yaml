plugins:
  - ./dist/secret-sweep.js
detectors:
  secret-sweep:
    secrets: 30
