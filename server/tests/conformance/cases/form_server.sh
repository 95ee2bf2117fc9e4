# An MCP server whose only tool asks for a colour in a form, and returns the answer.
send_result() { echo "{\"jsonrpc\": \"2.0\", \"id\": $id, \"result\": $1}"; }

while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"jsonrpc":"2.0","id":\([0-9]*\)[,}].*/\1/p')
    case $line in
    *'"initialize"'*)
        send_result '{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "form", "version": "1"}}'
        ;;
    *'"tools/list"'*)
        send_result '{"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]}'
        ;;
    *'"tools/call"'*)
        schema='{"type": "object", "properties": {"colour": {"type": "string", "title": "Colour", "enum": ["Red", "Blue"]}}}'
        params="{\"message\": \"Choose one.\", \"requestedSchema\": $schema}"
        echo "{\"jsonrpc\": \"2.0\", \"id\": \"form\", \"method\": \"elicitation/create\", \"params\": $params}"
        read -r response
        colour=$(echo "$response" | sed -n 's/.*"colour":"\([A-Za-z]*\)".*/\1/p')
        send_result "{\"content\": [{\"type\": \"text\", \"text\": \"Chose $colour\"}]}"
        ;;
    *)
        [ -z "$id" ] || echo "{\"jsonrpc\": \"2.0\", \"id\": $id, \"error\": {\"code\": -32601, \"message\": \"Method not found\"}}"
        ;;
    esac
done
