# Values for Pinot's own Helm chart, which add shunt's plug-in to its brokers, in shadow mode:
#
#   helm upgrade pinot pinot/pinot -f your-values.yaml -f pinot-plugin-values.yaml
#
# Helm replaces a list or a text as a whole. So these repeat the chart's defaults, and you must add whatever your own
# values have in the same places.
broker:
  initContainers:
    - name: shunt-plugin
      image: shunt-plugin:0.2.0  # build it with deploy/Dockerfile; its command copies the jar to /shunt
      volumeMounts:
        - {name: shunt-plugin, mountPath: /shunt}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
  persistence:
    extraVolumes:
      - {name: shunt-plugin, emptyDir: {}}
    extraVolumeMounts:
      - {name: shunt-plugin, mountPath: /shunt, readOnly: true}
  extraEnv:
    - {name: LOG4J_CONSOLE_LEVEL, value: info}
    - {name: CLASSPATH_PREFIX, value: /shunt/shunt-pinot.jar}
  extra:
    # Remove the last line to have shunt route.
    configs: |-
      pinot.set.instance.id.to.hostname=true
      pinot.query.server.port=7321
      pinot.query.runner.port=7732
      pinot.broker.startable.class=io.shunt.pinot.ShuntBrokerStarter
      shunt.mode=shadow
