# This file has not been run by the project. Put a toolcrib.toml beside it, set the two variables, and then:
#   docker compose run toolcrib keys create --admin you
#   docker compose up
services:
  toolcrib:
    build: .
    environment:
      TOOLCRIB_STORE_URL: postgres://toolcrib:${POSTGRES_PASSWORD:?set it to letters and digits}@database/toolcrib
      TOOLCRIB_SECRET_KEY: ${TOOLCRIB_SECRET_KEY:?set it to the output of openssl rand -hex 32}
    volumes:
      - ./toolcrib.toml:/etc/toolcrib/toolcrib.toml:ro
      - cache:/var/lib/toolcrib
    ports:
      - 127.0.0.1:8765:8765
    stop_grace_period: 35s
    depends_on:
      database:
        condition: service_healthy
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: toolcrib
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username toolcrib
      interval: 2s
      retries: 30
volumes:
  cache:
  database:
