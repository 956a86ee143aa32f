version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC, COMMENT_MESSAGE, COMMENT_ENUM, COMMENT_FIELD]
  ignore: [proto/google, proto/grpc]
breaking:
  use: [FILE]
