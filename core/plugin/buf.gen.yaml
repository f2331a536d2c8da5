version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package
      path: orlop
      value: github.com/orlop-storage/orlop/core/plugin/internal/providerv1
plugins:
  - local: protoc-gen-go
    out: internal/providerv1
    opt: module=github.com/orlop-storage/orlop/core/plugin/internal/providerv1
  - local: protoc-gen-go-grpc
    out: internal/providerv1
    opt: module=github.com/orlop-storage/orlop/core/plugin/internal/providerv1
