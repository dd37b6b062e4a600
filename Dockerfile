# The GitHub App. docs/app.md says how to run it.
FROM python:3.11-slim-bookworm

# tini reaps the processes of a killed job.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git gpg gpgv tini \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir "/src[app]" \
    && useradd --uid 10001 --create-home --home-dir /data patchbot

USER 10001
ENV PATCHBOT_CACHE=/data/cache PATCHBOT_DATABASE_URL=sqlite:////data/app.sqlite
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tini", "--", "patchbot"]
CMD ["serve", "--host", "0.0.0.0"]
