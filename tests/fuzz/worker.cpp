// What passes between the server's processes. The first byte picks the kind of message.
#include <sys/socket.h>

#include <deque>
#include <random>

#include "core/codec/http1_writer.h"
#include "core/codec/script_head.h"
#include "core/generations/learner.h"
#include "core/protocol/channel.h"
#include "core/protocol/ring_writer.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

std::vector<std::string_view> texts_of(const ScriptRequest& request) {
  return {request.method,        request.target,         request.protocol,
          request.host,          request.remote_address, request.server_address,
          request.document_root, request.script_name,    request.path_info,
          request.inline_body,   request.request_id,     request.rewritten_query};
}

std::vector<Field> unpack_fields(std::string_view packed) {
  std::vector<Field> fields;
  while (const auto field = take_field(packed)) fields.push_back(*field);
  return fields;
}

void check_round_trip(const ScriptRequest& request, const std::vector<Field>& fields) {
  std::string packet;
  if (!encode_script_request(request, fields, packet)) return;
  const auto decoded = decode_script_request(packet);
  const auto numbers_of = [](const ScriptRequest& each) {
    return std::tuple{each.sequence, each.body_bytes,  each.has_body,    each.secure,
                      each.by_cgi,   each.remote_port, each.server_port, each.site};
  };
  REQUIRE(decoded && numbers_of(*decoded) == numbers_of(request));
  REQUIRE(texts_of(*decoded) == texts_of(request));
  REQUIRE(unpack_fields(decoded->packed_fields) == fields);
}

bool check_encoded_request(std::string_view packet) {
  const auto request = decode_script_request(packet);
  if (!request) return false;
  std::vector<std::string_view> texts = texts_of(*request);
  const std::vector<Field> fields = unpack_fields(request->packed_fields);
  for (const auto& [name, value] : fields) texts.insert(texts.end(), {name, value});
  // PHP reads them as C strings.
  for (const std::string_view text : texts) {
    REQUIRE(lies_within({text.data(), text.size() + 1}, packet) && *text.end() == '\0');
  }
  check_round_trip(*request, fields);
  return true;
}

// As a worker reads it. Returns the requests before the first malformed one.
std::vector<std::string_view> check_packet(std::string_view packet) {
  std::vector<std::string_view> requests;
  for (std::string_view rest = packet; !rest.empty();) {
    const std::string_view before = rest;
    const std::string_view encoded = take_encoded_request(rest);
    REQUIRE(encoded.begin() == before.begin() && encoded.end() == rest.begin());
    REQUIRE(rest.end() == packet.end());
    if (!check_encoded_request(encoded)) break;
    requests.push_back(encoded);
  }
  return requests;
}

// The "OFFSET BYTE" of some damage, and then "method target body name value" for each request.
void check_batch(std::string_view input) {
  const std::uint64_t offset = take_number(input, ' ');
  const auto damage = static_cast<char>(take_number(input));
  std::vector<std::string> sent;
  std::string packet;
  while (!input.empty()) {
    std::string_view line = take_input_line(input);
    const ScriptRequest request{.sequence = static_cast<std::uint32_t>(sent.size()),
                                .method = take_until(line, ' '),
                                .target = take_until(line, ' '),
                                .inline_body = take_until(line, ' ')};
    const Field field{take_until(line, ' '), line};
    const bool has_field = is_token(field.name) && is_field_value(field.value);
    REQUIRE(encode_script_request(request, {&field, has_field ? 1U : 0U}, sent.emplace_back()));
    packet += sent.back();
  }
  REQUIRE(std::ranges::equal(check_packet(packet), sent));
  if (packet.empty()) return;
  packet[offset % packet.size()] = damage;
  check_packet(packet);
}

// Whatever a script sends, a client reads one head, and only the server frames the body.
void check_script_head(std::string_view text) {
  std::vector<Field> fields;
  const auto head = parse_script_head(text, fields);
  if (!head) return;
  REQUIRE(head->status >= 100 && head->status <= 999 && head->status != 101);
  REQUIRE(is_one_line(head->reason) && is_one_line(head->accel_redirect));
  for (const auto& [name, value] : head->fields) {
    REQUIRE(is_token(name) && is_one_line(value) && lies_within(value, text));
    for (const char* framing : {"Content-Length", "Transfer-Encoding", "Connection"}) {
      REQUIRE(!equals_ignoring_case(name, framing));
    }
  }
  std::string wire;
  append_http1_interim_head(wire, *head);
  REQUIRE(wire.find("\r\n\r\n") == wire.size() - 4);
  std::vector<Field> fields_again;
  const std::string_view lines = std::string_view{wire}.substr(0, wire.size() - kLineEnd.size());
  const auto again = parse_script_head(lines.substr(lines.find(' ') + 1), fields_again);
  REQUIRE(again && again->status == head->status && fields_again == fields);
}

void check_notes(std::string_view list) {
  for (std::string_view rest = list; const auto note = take_note(rest);) {
    REQUIRE(lies_within(note->text, list));
    const std::string encoded = encode_note(*note);
    if (encoded.empty()) continue;
    std::string_view unread = encoded;
    const auto again = take_note(unread);
    REQUIRE(again && unread.empty() && again->text == note->text);
    REQUIRE(again->kind == note->kind && again->cost == note->cost);
  }
  Learner learner;
  for (unsigned request = 0; request < Learner::kRequestsMin; ++request) learner.hear(list, {});
  learner.begin_round();
  // An autoloader makes a path of the name.
  for (const std::string& name : learner.lessons(Note::Kind::kClass)) {
    REQUIRE(!name.empty() && name.size() <= Learner::kClassBytesMax);
    REQUIRE(is_one_line(name) && name.find_first_of("./") == std::string::npos);
  }
}

// "INDEX BYTES filling", since only a message of exactly the right size is read at all.
void check_control_message(std::string_view input) {
  std::string packet(1, static_cast<char>(take_number(input, ' ')));
  const std::size_t bytes = 1 + take_number(input, ' ') % (2 * sizeof(control::Message));
  packet.append(input).resize(bytes, 'x');

  auto [near, far] = make_packet_pair().value();
  Channel receiver{std::move(near)};
  const Channel sender{std::move(far)};
  REQUIRE(send_packet(sender.fd(), packet, {}, MSG_DONTWAIT) > 0);
  const auto received = receiver.receive();
  if (!received) return;
  const control::Message& message = received->value().message;
  const std::string again = Channel::packet_of(message);
  REQUIRE(again.size() == packet.size() && again.front() == packet.front());
  if (const auto* notes = std::get_if<control::Notes>(&message)) {
    REQUIRE(lies_within(notes->list.view(), bytes_of(*notes)));
    check_notes(notes->list.view());
  }
}

// Every input shares the pages, since fresh ones would take most of the time.
SharedMapping map_ring() {
  static const Fd kMemory = make_sealed_memory("ring", kRingMappingBytes).value();
  SharedMapping mapping = SharedMapping::map(kMemory.borrow(), kRingMappingBytes).value();
  std::fill_n(mapping.data(), kRingDataOffset, '\0');
  return mapping;
}

// A line to fill the header with, and then the "OFFSET BYTES" of each report.
void check_hostile_ring(std::string_view input) {
  SharedMapping mapping = map_ring();
  take_input_line(input).copy(mapping.data(), kRingDataOffset);
  const std::string_view data{mapping.data() + kRingDataOffset, kRingDataBytes};
  RingReader reader{std::move(mapping)};
  while (!input.empty()) {
    const std::uint64_t offset = take_number(input, ' ');
    const std::uint64_t bytes = take_number(input);
    const std::size_t before = reader.borrowed_bytes();
    const auto stretch = reader.borrow(offset, bytes);
    REQUIRE(!stretch || (stretch->size() == bytes && lies_within(*stretch, data)));
    REQUIRE(reader.borrowed_bytes() == before + (stretch ? bytes : 0));
    REQUIRE(reader.borrowed_bytes() <= kRingDataBytes);
    if (bytes == 0) reader.give_back(before / 2);
  }
}

// "TAKEN FIRST COUNT": what the ring says, and the batch that is out.
void check_taken_count(std::string_view input) {
  constexpr std::uint32_t kBatchMax = 8;
  const auto taken = static_cast<std::uint32_t>(take_number(input, ' '));
  const auto first = static_cast<std::uint32_t>(take_number(input, ' '));
  const auto last = static_cast<std::uint32_t>(first + take_number(input) % kBatchMax);
  const RingReader reader{map_ring()};
  RingWriter writer{map_ring()};
  bytes_of(taken).copy(map_ring().data(), sizeof taken);

  bool is_possible = false;
  for (std::uint32_t each = first - 1; each != last + 1; ++each) is_possible |= each == taken;
  REQUIRE(reader.is_overwritten(first, last) == !is_possible);
  if (writer.mend_before(first)) REQUIRE(!is_possible && !reader.was_taken(first));
}

// A worker and its instance, in turns. What is lent must stay as written until it is given back.
class RingPlay {
 public:
  void start_response(std::size_t head_bytes) {
    report(Report::kResponseEnds);
    if (std::exchange(is_sent_from_, false)) give_back_all();  // Or the writer would sleep.
    REQUIRE(writer_.take_request(++sequence_) && reader_.was_taken(sequence_));
    REQUIRE(!reader_.is_overwritten(sequence_, sequence_) && !writer_.mend());
    if (std::max(next_offset_, reader_.borrowed_bytes()) + head_bytes >= kRingDataBytes) {
      give_back_all();  // Likewise.
    }
    written_.push_back(next_noise(head_bytes));
    written_.back().copy(writer_.claim_head(head_bytes).data(), head_bytes);
  }

  void append(std::size_t bytes) {
    const std::string_view body = next_noise(bytes);
    const std::size_t copied = writer_.append(body);
    REQUIRE(copied > 0 || writer_.has_stretch() || reader_.borrowed_bytes() == kRingDataBytes);
    written_.push_back(body.substr(0, copied));
  }

  void report(std::uint32_t flags = 0) {
    const Report sent = writer_.take_stretch(flags);
    const auto stretch = reader_.borrow(sent.offset, sent.head_bytes + sent.body_bytes);
    REQUIRE(stretch && stretch->size() <= RingWriter::kStretchBytesMax);
    is_sent_from_ |= sent.body_bytes > 0 && !sent.is_copied();
    next_offset_ = (sent.offset + stretch->size()) % kRingDataBytes;
    lent_.emplace_back(*stretch, std::exchange(written_, {}));
  }

  void give_back() {
    if (lent_.empty()) return;
    auto& [stretch, pieces] = lent_.front();
    const std::size_t bytes = stretch.size();
    for (const std::string_view piece : pieces) {
      REQUIRE(stretch.starts_with(piece));
      stretch.remove_prefix(piece.size());
    }
    REQUIRE(stretch.empty());
    reader_.give_back(bytes);
    lent_.pop_front();
  }

  void give_back_all() {
    while (!lent_.empty()) give_back();
  }

 private:
  static constexpr std::size_t kNoiseStarts = 251;

  std::string_view next_noise(std::size_t bytes) {
    static const std::string kNoise = [] {
      std::string noise(RingWriter::kStretchBytesMax + kNoiseStarts, '\0');
      std::ranges::generate(
          noise, [random = std::minstd_rand{}]() mutable { return static_cast<char>(random()); });
      return noise;
    }();
    return std::string_view{kNoise}.substr(++pieces_ % kNoiseStarts, bytes);
  }

  RingReader reader_{map_ring()};
  RingWriter writer_{map_ring()};
  std::vector<std::string_view> written_;  // Since the last report.
  std::deque<std::pair<std::string_view, std::vector<std::string_view>>> lent_;
  std::size_t pieces_ = 0;
  std::size_t next_offset_ = 0;
  std::uint32_t sequence_ = 0;
  bool is_sent_from_ = false;
};

// Lines of a letter and a size: head, append, report or give back.
void check_honest_ring(std::string_view input) {
  constexpr unsigned kStepsMax = 64;
  RingPlay play;
  play.start_response(1);
  for (unsigned step = 0; step < kStepsMax && !input.empty(); ++step) {
    const char action = take_byte(input);
    const std::uint64_t bytes = std::max<std::uint64_t>(take_number(input), 1);
    if (action == 'h') play.start_response(std::min(bytes, kScriptHeadBytesMax));
    if (action == 'a') play.append(bytes);
    if (action == 'r') play.report();
    if (action == 'g') play.give_back();
  }
  play.report();
  play.give_back_all();
}

}  // namespace

void fuzz_worker(std::string_view input) {
  switch (take_byte(input)) {
    case 'p': check_packet(input); return;
    case 'e': return check_batch(input);
    case 'h': return check_script_head(input);
    case 'n': return check_notes(input);
    case 'c': return check_control_message(input);
    case 'b': return check_hostile_ring(input);
    case 't': return check_taken_count(input);
    case 'r': return check_honest_ring(input);
    case 'w': return fuzz_pool(input);
    default: return;
  }
}

}  // namespace velocity::fuzz
