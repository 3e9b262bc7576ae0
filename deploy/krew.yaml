# `make dist` adds the version, and a platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: gpu-gather
spec:
  version: v@VERSION@
  shortDescription: Find out why NVIDIA GPUs misbehave
  description: |
    Collects the state and logs of the NVIDIA GPU Operator and its nodes into a
    redacted bundle, and names the cause, the nodes and the fix.
  caveats: |
    It runs commands in the operator's privileged pods. To see which, before
    any is run: kubectl gpu-gather --dry-run
  platforms:
