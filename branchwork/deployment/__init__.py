"""Deploying Branchwork to Kubernetes."""
