version: v2
plugins:
  - local: protoc-gen-es
    out: core/gen
    strategy: all
    opt: [target=ts, import_extension=ts, erasable_syntax=true, elide_plugin_version=true]
