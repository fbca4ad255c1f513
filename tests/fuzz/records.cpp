// TLS 1.3 records from a client that has the keys. The input is the size of each read on one line,
// and then a line for each step: "d", "a" or "h" and the content of a record with data, an alert or
// a handshake message; "k" for a change of the client's key; or "r" and bytes to send as they are.
#include "support.h"
#include "targets.h"
#include "tls/record_layer.h"

namespace velocity::fuzz {
namespace {

tls::RecordCipher make_cipher(tls::Direction direction) {
  return tls::RecordCipher::make({.secret = {.bytes = {1}, .size = 32}}, direction).value();
}

struct Received {
  std::string data;
  tls::Read::Kind end = tls::Read::Kind::kNeedMore;

  bool operator==(const Received&) const = default;
};

Received receive_records(std::string_view wire, std::size_t read_bytes) {
  using enum tls::Read::Kind;
  tls::RecordLayer server{make_cipher(tls::Direction::kReceive),
                          make_cipher(tls::Direction::kSend)};
  tls::RecordBuffer buffer;
  Received received;
  while (!wire.empty() && received.end == kNeedMore) {
    std::string_view piece = wire.substr(0, read_bytes);
    wire.remove_prefix(piece.size());
    tls::Read read = server.read(piece, buffer);
    for (; read.kind == kData; read = server.read(piece, buffer)) received.data += read.bytes;
    REQUIRE(read.kind != kNeedMore || piece.empty());
    received.end = read.kind;
  }
  return received;
}

}  // namespace

void fuzz_records(std::string_view input) {
  using enum tls::ContentType;
  const std::size_t read_bytes = std::max<std::uint64_t>(take_number(input), 1);
  tls::RecordCipher client = make_cipher(tls::Direction::kSend);
  std::string wire;
  std::string sent;
  while (!input.empty()) {
    std::string_view line = take_input_line(input).substr(0, tls::kRecordBytes);
    const char step = take_byte(line);
    if (step == 'k') {
      REQUIRE(client.update_key());
    } else if (step == 'r') {
      wire += line;
    } else {
      const tls::ContentType type = step == 'a' ? kAlert : step == 'h' ? kHandshake : kData;
      REQUIRE(client.seal({type, line}, wire));
      if (type == kData) sent += line;
    }
  }
  const Received whole = receive_records(wire, wire.size());
  REQUIRE(sent.starts_with(whole.data));
  REQUIRE(receive_records(wire, read_bytes) == whole);
}

}  // namespace velocity::fuzz
