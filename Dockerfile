# Any Debian or Ubuntu image with Python 3.11 or later.
ARG BASE_IMAGE=python:3.12-slim
FROM $BASE_IMAGE

RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 goldrun \
    && install -d -o goldrun /data \
    && python3 -m venv /opt/venv

# The dependencies first, so that a change of code does not install them again.
COPY pyproject.toml /src/
RUN python3 -c 'import tomllib; project = tomllib.load(open("/src/pyproject.toml", "rb"))["project"]; \
print(*project["dependencies"], *project["optional-dependencies"]["hub"], sep="\n")' > /src/requirements.txt \
    && /opt/venv/bin/pip install --no-cache-dir -r /src/requirements.txt

COPY . /src/
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps /src \
    && install -m 755 /src/deploy/goldrun /src/deploy/make-secrets /usr/local/bin/ \
    && rm -rf /src

ENV GOLDRUN_HOME=/data PYTHONUNBUFFERED=1
USER goldrun
WORKDIR /data
EXPOSE 8000
CMD ["goldrun", "serve", "--host", "0.0.0.0"]
