apiVersion: v2
name: glovebox
description: A sandbox for model-written code
version: 0.1.0
appVersion: 0.1.0
# The first release with user namespaces and procMount on by default.
kubeVersion: ">=1.33.0-0"
