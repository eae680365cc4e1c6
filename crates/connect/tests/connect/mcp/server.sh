# A legacy MCP server. Files in its folder steer it, and record what it sees.
echo $$ >>starts
[ -e broken ] && { echo "cannot open the database" >&2; exit 3; }
sleep 600 &
echo $! >>helpers
echo "a banner that is not JSON"
answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { answer "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
while read -r line; do
  printf '%s\n' "$line" >>seen
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"server/discover"'*)
      [ -e fragile ] && exit 1
      answer '"error":{"code":-32601,"message":"no such method"}' ;;
    *'"initialize"'*)
      answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"cursor":"2"'*)
      answer "\"result\":{\"tools\":[$(tool die),$(tool hang),$(tool grow)$grown]}"
      [ -e brief ] && exit 0 ;;
    *'"tools/list"'*) answer "\"result\":{\"tools\":[$(tool pid),$(tool env)],\"nextCursor\":\"2\"}" ;;
    *'"name":"pid"'*) say $$ ;;
    *'"name":"env"'*) say "${GIVEN-unset} ${TOKEN-unset} $1" ;;
    *'"name":"die"'*) echo "out of memory" >&2; exit 9 ;;
    *'"name":"grow"'*)
      grown=",$(tool grown)"
      echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
      say done ;;
  esac
done
