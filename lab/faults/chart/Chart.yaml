apiVersion: v2
name: storefront
description: The Deployment that the fault workload upgrades and rolls back with Helm.
version: 1.0.0
