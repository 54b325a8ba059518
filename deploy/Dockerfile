FROM python:3.11.13-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY services services
# The lock file also pins the tools of development, which as constraints are not installed.
RUN python -m venv /opt/spillover && /opt/spillover/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --create-home spillover && install --directory --owner spillover --mode 700 /data
COPY --from=build /opt/spillover /opt/spillover
ENV PATH=/opt/spillover/bin:$PATH SPILLOVER_DATA=/data HF_HOME=/data/huggingface NUMBA_CACHE_DIR=/data/numba
USER 10001
# Where spillover.toml is looked for.
WORKDIR /etc/spillover
VOLUME /data
ENTRYPOINT ["spillover"]
CMD ["--help"]
