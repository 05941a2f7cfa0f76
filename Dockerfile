FROM python:3.11-slim

RUN useradd --create-home --uid 1000 lewidi && install -d -o lewidi /data
WORKDIR /app

# torch comes from PyTorch's CPU index: PyPI's build brings gigabytes of CUDA.
COPY requirements/run.txt requirements.txt
RUN pip install --no-cache-dir --no-deps --index-url https://download.pytorch.org/whl/cpu \
        "$(grep '^torch==' requirements.txt)" \
    && pip install --no-cache-dir --no-deps -r requirements.txt

COPY pyproject.toml README.md LICENSE ./
COPY label_config label_config
COPY lewidi_plugin lewidi_plugin
RUN pip install --no-cache-dir --no-deps .

USER lewidi
WORKDIR /data
ENV LEWIDI_DATA_DIR=/data HF_HOME=/data/huggingface PORT=9090
VOLUME /data
EXPOSE 9090
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ[\"PORT\"]}/health', timeout=3)"]

# Off loopback, it starts only with BASIC_AUTH_PASS set.
CMD ["lewidi", "serve", "--host", "0.0.0.0"]
