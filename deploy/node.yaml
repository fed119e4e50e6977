# In place of compose.yaml on a GPU node. The main node needs link.yaml.
name: endostudio-node

services:
  gpu-worker:
    extends: {file: compose.yaml, service: gpu-worker}
    profiles: !reset []
    environment:
      ENDOSTUDIO_DATABASE_URL: postgres://endostudio@${ENDOSTUDIO_LINK_ADDRESS:?give the main node's address in the tunnel}:5432/endostudio
      ENDOSTUDIO_REDIS_URL: redis://${ENDOSTUDIO_LINK_ADDRESS}:6379/0
      ENDOSTUDIO_S3_URL: http://${ENDOSTUDIO_LINK_ADDRESS}:9000
  models:
    extends: {file: compose.yaml, service: models}

networks: {services: {}, outside: {}}
volumes: {training: {}, models: {}}

secrets:
  secret-key: {file: "${ENDOSTUDIO_SECRETS:?copy .env from the main node}/secret-key"}
  database-password: {file: "${ENDOSTUDIO_SECRETS}/database-password"}
  redis-password: {file: "${ENDOSTUDIO_SECRETS}/redis-password"}
  store-password: {file: "${ENDOSTUDIO_SECRETS}/store-password"}
