apiVersion: v2
name: shunt
description: Follows an Apache Pinot cluster, serves its health and metrics, and guards its restarts
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"  # for a webhook's matchConditions
