apiVersion: v2
name: shardrank
description: A shardrank cluster, with its coordinator, mappers, reducers and Redis
type: application
version: 0.1.0
appVersion: 0.1.0
