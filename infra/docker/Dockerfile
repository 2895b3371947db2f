# From the repository's root: docker build -f infra/docker/Dockerfile -t sinter .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION=$VERSION && mkdir /state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/sinter /usr/local/bin/sinter
COPY --from=build --chown=nonroot:nonroot /state /var/lib/sinter
ENV SINTER_STATE=/var/lib/sinter/state.db SINTER_LISTEN=0.0.0.0:8420
VOLUME /var/lib/sinter
EXPOSE 8420
ENTRYPOINT ["sinter"]
CMD ["serve"]
