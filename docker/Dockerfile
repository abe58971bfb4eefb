# Two images, from the repository's root:
#   docker build --file docker/Dockerfile --target api --tag packgate-api .
#   docker build --file docker/Dockerfile --target worker --tag packgate-worker .

FROM python:3.11-slim-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml README.md constraints.txt ./
COPY service service
COPY workers workers
COPY migrations migrations
RUN pip wheel --no-deps --wheel-dir /wheel . && cp constraints.txt /wheel

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --create-home packgate && install -d -o packgate -m 700 /data
ENV PACKGATE_HOME=/data HF_HOME=/data/huggingface PIP_NO_CACHE_DIR=1
VOLUME /data
ENTRYPOINT ["packgate"]

FROM base AS api
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --constraint /wheel/constraints.txt /wheel/*.whl
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
CMD ["serve", "--no-worker", "--host", "0.0.0.0"]

# torch's Linux wheel brings the CUDA libraries, and NVIDIA's container runtime the driver.
FROM base AS worker
# Triton builds each kernel's launcher with a C compiler.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --constraint /wheel/constraints.txt "$(echo /wheel/*.whl)[worker]"
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
CMD ["worker"]
