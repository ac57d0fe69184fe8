operators: [swish.yaml]
