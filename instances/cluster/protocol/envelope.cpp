#include "instances/cluster/protocol/envelope.h"

#include "core/push/limits.h"

namespace velocity::cluster {
namespace {

constexpr std::string_view kMagic = "VC";
constexpr std::size_t kNumberOffset = kMagic.size() + 1;

struct Writer {
  std::string bytes;

  template <class Number>
  void number(Number value) {
    for (std::size_t i = 0; i < sizeof value; ++i)
      bytes.push_back(static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * i)));
  }
  void text(std::string_view value) {
    number(static_cast<std::uint32_t>(value.size()));
    bytes.append(value);
  }

  void operator()(const Heartbeat& heartbeat) {
    number(heartbeat.sent_at_ns);
    number(heartbeat.wants_answer);
  }
  void operator()(const Goodbye& /*goodbye*/) {}
  void operator()(const AskToAnnounce& ask) { number(ask.server); }
  void operator()(const Loss& loss) { text(loss.application); }
  void operator()(const SharedPurges& shared) {
    text(shared.application);
    for (const cache::Purge& purge : shared.purges) {
      number(purge.kind);
      text(purge.text);
    }
  }
  void operator()(const SharedRecord& shared) {
    text(shared.application);
    number(shared.key_digest);
    number(shared.record.kind);
    number(shared.record.space);
    number(shared.record.origin.process);
    number(shared.record.sequence);
    text(shared.record.bytes);
  }
};

// Once it has failed, all that it yields is empty.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_{bytes} {}

  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }
  void require(bool holds) {
    has_failed_ |= !holds;
    if (has_failed_) rest_ = {};
  }

  std::string_view take(std::size_t count) {
    require(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class Number = std::uint64_t>
  Number number() {
    std::uint64_t value = 0;
    for (unsigned i = 0; const char byte : take(sizeof(Number)))
      value |= std::uint64_t{static_cast<unsigned char>(byte)} << (8 * i++);
    return static_cast<Number>(value);
  }
  std::string_view text() { return take(number<std::uint32_t>()); }

 private:
  std::string_view rest_;
  bool has_failed_ = false;
};

Heartbeat read_heartbeat(Reader& in) {
  const std::uint64_t sent_at_ns = in.number();
  const auto wants_answer = in.number<std::uint8_t>();
  in.require(wants_answer <= 1);
  return {sent_at_ns, wants_answer == 1};
}

SharedPurges read_purges(Reader& in) {
  SharedPurges shared{in.text()};
  while (!in.is_at_end()) {
    const auto kind = in.number<std::uint8_t>();
    shared.purges.push_back({cache::Purge::Kind{kind}, std::string{in.text()}});
    in.require(kind < cache::kPurgeKindNames.size() && shared.purges.back().is_valid());
  }
  return shared;
}

SharedRecord read_record(Reader& in, std::uint64_t server) {
  SharedRecord shared{in.text()};
  shared.key_digest = in.number();
  const auto kind = in.number<std::uint8_t>();
  push::Record& record = shared.record;
  record.kind = push::Kind{kind};
  record.space = in.number();
  record.origin = {server, in.number()};
  record.sequence = in.number();
  record.bytes = in.text();
  in.require(push::is_kind(kind) && record.bytes.size() <= push::kRecordBytesMax);
  return shared;
}

Envelope::Body read_body(Reader& in, std::uint64_t server) {
  switch (in.number<std::uint8_t>()) {
    case 0: return read_heartbeat(in);
    case 1: return Goodbye{};
    case 2: return AskToAnnounce{in.number()};
    case 3: return Loss{in.text()};
    case 4: return read_purges(in);
    case 5: return read_record(in, server);
    default: in.require(false); return {};
  }
}

}  // namespace

std::string encode_envelope(const Envelope& envelope) {
  Writer out{std::string{kMagic}};
  out.number(kFormatVersion);
  out.number(envelope.number);
  out.number(envelope.server);
  out.number(static_cast<std::uint8_t>(envelope.body.index()));
  std::visit(out, envelope.body);
  return std::move(out.bytes);
}

void set_envelope_number(std::string& bytes, std::uint64_t number) {
  Writer out;
  out.number(number);
  bytes.replace(kNumberOffset, out.bytes.size(), out.bytes);
}

tl::expected<Envelope, Unreadable> decode_envelope(std::string_view bytes) {
  Reader in{bytes};
  in.require(in.take(kMagic.size()) == kMagic);
  if (in.number<std::uint8_t>() != kFormatVersion && !in.has_failed())
    return tl::unexpected{Unreadable::kOtherVersion};

  Envelope envelope;
  envelope.number = in.number();
  envelope.server = in.number();
  envelope.body = read_body(in, envelope.server);
  in.require(envelope.server != 0 && in.is_at_end());
  if (in.has_failed()) return tl::unexpected{Unreadable::kMalformed};
  return envelope;
}

}  // namespace velocity::cluster
