# Extensions of MCP that harness does not implement. docs/mcp.md lists them too.
client:
  - auth/dpop
  - auth/dpop-nonce
  - auth/enterprise-managed-authorization
  - auth/wif-jwt-bearer
