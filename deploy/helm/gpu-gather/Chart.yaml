apiVersion: v2
name: gpu-gather
description: Collects and diagnoses the state of GPUs from inside a Kubernetes cluster
type: application
version: 0.1.0
appVersion: 0.1.0
# Indexed Jobs with a backoff limit for each index.
kubeVersion: ">=1.29.0-0"
keywords: [gpu, nvidia, must-gather, diagnostics]
