# Two images. From the top of the checkout:
#
#   docker build -f deploy/Dockerfile -t shunt:0.2.0 .
#   docker build -f deploy/Dockerfile -t shunt-plugin:0.2.0 --target plugin .
#
# `make test-images` runs these steps without an engine, so keep to the instructions that it knows.

FROM debian:bookworm-slim AS build
RUN apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates make
WORKDIR /src
COPY . .
RUN make package && mv build/shunt_*.deb /shunt.deb

FROM build AS build-plugin
RUN make plugin

# For an init container, which copies the jar to a volume that it shares with the broker.
FROM debian:bookworm-slim AS plugin
COPY --from=build-plugin /src/build/shunt-pinot.jar /shunt-pinot.jar
USER 65532:65532
CMD ["cp", "/shunt-pinot.jar", "/shunt/"]

FROM debian:bookworm-slim AS shunt
COPY --from=build /shunt.deb /tmp/shunt.deb
RUN apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends /tmp/shunt.deb ca-certificates && \
    rm -rf /tmp/shunt.deb /var/lib/apt/lists/* /var/cache/apt/*
USER 65532:65532
EXPOSE 8099
ENTRYPOINT ["shunt"]
CMD ["--help"]
