# An image for bergfs serve. It needs no root, device or capability; see docs/serving.md.

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /out/bergfs . && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bergfs /bergfs
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build --chown=65532:65532 /out/empty /cache
COPY --from=build --chown=65532:65532 /out/empty /state
USER 65532:65532
# /state keeps SFTP's host key.
ENV XDG_CACHE_HOME=/cache XDG_STATE_HOME=/state
VOLUME ["/cache", "/state"]
EXPOSE 8484
ENTRYPOINT ["/bergfs"]
CMD ["serve", "--help"]
