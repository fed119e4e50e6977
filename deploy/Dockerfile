# Build from the repository's root: docker build --file deploy/Dockerfile --target cpu .

FROM python:3.11-slim-bookworm AS wheel
WORKDIR /source
COPY LICENSE README.md hatch_build.py pyproject.toml ./
COPY endostudio endostudio
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.11-slim-bookworm AS base
RUN useradd --no-log-init --uid 10001 --home-dir /data endostudio \
    && install --directory --owner endostudio --mode 700 /data /models
WORKDIR /data

# The object store, in the build that the tests run.
FROM mambaorg/micromamba:2 AS minio
RUN micromamba install --yes --name base --channel conda-forge minio-server=2025.01.20.14.49.07

FROM base AS store
COPY --from=minio /opt/conda/bin/minio /usr/local/bin/minio
USER 10001
CMD ["minio", "server", "/data/objects"]

# The web server, the sweeper and ingest. No PyTorch.
FROM base AS cpu
COPY requirements.txt /opt/
COPY --from=wheel /wheel /opt/wheel
RUN pip install --no-cache-dir --constraint /opt/requirements.txt /opt/wheel/*.whl
ENV ENDOSTUDIO_DATA_DIR=/data \
    ENDOSTUDIO_MODELS_DIR=/models \
    PYTHONUNBUFFERED=1
USER 10001
CMD ["endostudio", "--help"]

# Training and prediction with no GPU, and `models fetch`.
FROM cpu AS cpu-train
USER 0
RUN wheel=$(ls /opt/wheel/*.whl) \
    && pip install --no-cache-dir --constraint /opt/requirements.txt "${wheel}[train]"
USER 10001

# PyTorch's wheels bring CUDA's libraries, and the loader is told of them for ONNX Runtime.
# Its two builds share one folder, so the CPU's has to go first.
FROM cpu-train AS cuda
USER 0
RUN version=$(sed -n 's/^onnxruntime==//p' /opt/requirements.txt) \
    && pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir --constraint /opt/requirements.txt "onnxruntime-gpu==${version}" \
    && find /usr/local/lib -type d -path '*/nvidia/*/lib' > /etc/ld.so.conf.d/nvidia-wheels.conf \
    && ldconfig
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    ENDOSTUDIO_REQUIRE_GPU=1
USER 10001
