// A whole connection: the real server and nghttp2 between a client and a handler, both of which
// the input plays. Each line is a letter and its arguments; see ConnectionPlay::step().
#include <array>
#include <map>

#include "core/codec/http2_budget.h"
#include "core/http/body_allowance.h"
#include "fake_network.h"
#include "instances/server/transport/http_server.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

constexpr std::uint64_t kPlayedBodyBytesMax = 100 * kKiB;
constexpr std::uint64_t kPlayedWriteBytesMax = 300 * kKiB;  // More than is framed at once.
constexpr std::size_t kFramePayloadBytesMax = 16 * kKiB;
// The body of the nth answer is made of this byte plus n, which no head or refusal holds.
constexpr unsigned kFirstFilling = 0x80;
constexpr unsigned kPlayedStepsMax = 96;

enum FrameType : std::uint8_t { kData, kHeaders, kReset = 3, kSettings, kWindowUpdate = 8 };

std::string big_endian(std::uint64_t number, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  return out;
}

std::uint64_t take_big_endian(std::string_view& input, int bytes) {
  std::uint64_t number = 0;
  while (bytes-- > 0) number = number << 8 | static_cast<std::uint8_t>(take_byte(input));
  return number;
}

std::string frame_of(std::uint64_t type, std::uint64_t flags, std::uint64_t stream,
                     std::string_view payload) {
  return (big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
          big_endian(stream, 4))
      .append(payload);
}

// From "name value|name value", as literals (RFC 7541, section 6.2.2).
std::string field_block_of(std::string_view fields) {
  std::string block;
  while (!fields.empty()) {
    std::string_view value = take_until(fields, '|').substr(0, 126);
    const std::string_view name = take_until(value, ' ');
    block.append(1, '\0').append(big_endian(name.size(), 1)).append(name);
    block.append(big_endian(value.size(), 1)).append(value);
  }
  return block;
}

// The handler's side of one exchange. It ignores what the contract of Exchange would forbid.
class PlayedAnswer final : private Responder, private Lender {
 public:
  PlayedAnswer(Exchange& exchange, char filling) : exchange_{&exchange}, filling_{filling} {
    exchange.set_responder(*this);
  }

  void act(char action, std::uint64_t number) {
    if (exchange_ == nullptr) return;
    if (action == 'C') return std::exchange(exchange_, nullptr)->cut();
    if (action == 'I' && !is_started_) return exchange_->send_interim({.status = 103});
    if (!std::exchange(is_started_, true)) start(action, number);
    if (action == 'W' || action == 'L' || action == 'M') write(action, number);
    if (action != 'F') return;
    is_whole_ = !allowance_.is_short();
    std::exchange(exchange_, nullptr)->finish();
  }

  [[nodiscard]] bool is_over() const { return exchange_ == nullptr && loans_.empty(); }
  [[nodiscard]] bool is_whole() const { return is_whole_ || allowance_.is_used_up(); }
  [[nodiscard]] bool was_aborted() const { return was_aborted_; }
  [[nodiscard]] std::uint64_t body_bytes() const { return body_bytes_; }

 private:
  void start(char action, std::uint64_t number) {
    const ResponseHead head{.status = action == 'N' ? 204 : 200,
                            .content_length = action == 'S' ? std::optional{number} : std::nullopt};
    allowance_ = {head, exchange_->request().method == "HEAD"};
    exchange_->start(head);
  }

  void write(char action, std::uint64_t number) {
    std::string bytes(std::clamp<std::uint64_t>(number, 1, kPlayedWriteBytesMax), filling_);
    const std::size_t size = bytes.size();
    body_bytes_ += allowance_.take(size);
    if (action == 'W') return exchange_->write(bytes);
    if (action == 'L') return exchange_->write(Loan{*this, loans_.emplace_back(std::move(bytes))});
    exchange_->write(std::make_shared<FileContent>(FileContent{std::move(bytes)}), 0, size);
  }

  void on_abort() override {
    REQUIRE(std::exchange(exchange_, nullptr) != nullptr);
    was_aborted_ = true;
  }

  // The bytes are freed, so the sanitizer sees any later use.
  void on_returned(std::size_t bytes) override {
    REQUIRE(!loans_.empty() && loans_.front().size() == bytes);
    loans_.pop_front();
  }
  void on_held() override {}

  Exchange* exchange_;
  char filling_;
  BodyAllowance allowance_;
  std::list<std::string> loans_;
  std::uint64_t body_bytes_ = 0;
  bool is_started_ = false;
  bool is_whole_ = false;
  bool was_aborted_ = false;
};

class ConnectionPlay final : private Handler {
 public:
  explicit ConnectionPlay(std::unique_ptr<FakeNetwork> network)
      : network_{network.get()}, loop_{std::move(network)} {
    server_.accept_on(FakeNetwork::make_descriptor(), false, false);
    settle_down();
  }

  void step(std::string_view line) {
    if (line.empty()) return settle_down();
    const char action = take_byte(line);
    const auto number = [&] { return take_number(line, ' '); };
    switch (action) {
      case 'w': return write_text(line);
      case 'x': unsent_.append(std::min(number(), kPlayedBodyBytesMax), 'x'); return;
      case 'p': unsent_.append(kHttp2Preface).append(frame_of(kSettings, 0, 0, "")); return;
      case 'f': return write_frame(line);
      case 't': return turn();
      case 'a': return network_->read(number());
      case 'e': return end_input();
      case 'b': is_disturbed_ = true; return network_->reset();
      case 'd': return drain();
      case 'k': settings_.keep_alive_max = 2; return;
      case 'o': return shorten_timeouts(number());
      default: break;
    }
    // "INDEX NUMBER" after Interim, Start with a length, No content, Write, Lend, write Memory,
    // Finish or Cut.
    if (!is_one_of(action, "ISNWLMFC") || answers_.empty()) return;
    PlayedAnswer& answer = answers_[number() % answers_.size()];
    answer.act(action, number());
  }

  // The client reads all and leaves, and then nothing of it may remain.
  void finish() {
    network_->read(UINT64_MAX);
    answers_at_once_ = true;
    for (PlayedAnswer& answer : answers_) answer.act('F', 0);
    settle_down();
    end_input();
    drain();
    settle_down();
    REQUIRE(is_drained_ && scoreboard().gauges().connections.get() == 0);
    REQUIRE(server_.spool().memory_room() == settings_.spool_memory_mb * kMiB);
    REQUIRE(std::ranges::all_of(answers_, &PlayedAnswer::is_over));
    const std::string_view wire = network_->received();
    speaks_http2_ || wire.starts_with('\0') ? check_frames(wire) : check_http1_bodies(wire);
  }

 private:
  static Scoreboard::Writer& scoreboard() {
    static Scoreboard board = Scoreboard::create(1, nullptr).value();
    static Scoreboard::Writer writer = board.open_section(0);
    return writer;
  }

  static TransportSettings played_settings() {
    TransportSettings settings;
    settings.spool_max_mb = settings.spool_memory_mb = 1;
    settings.spool_dir = "/dev/null";  // No file can be made, which would need a real socket.
    return settings;
  }

  void handle(Exchange& exchange) override {
    const RequestHead& head = exchange.request();
    const RequestBody body = exchange.body();
    REQUIRE(is_valid_method_and_target(head) && body.size <= kPlayedBodyBytesMax);
    REQUIRE(head.content_length.value_or(body.size) == body.size);
    REQUIRE(body.file >= 0 || body.bytes.size() == body.size);
    speaks_http2_ = head.version == HttpVersion::k2;
    if (answers_.size() == kPlayedStepsMax) return exchange.cut();
    answers_.emplace_back(exchange, static_cast<char>(kFirstFilling + answers_.size()));
    if (answers_at_once_ || head.target == "/now") answers_.back().act('F', 0);
  }

  // A bar stands for CRLF.
  void write_text(std::string_view text) {
    for (const char c : text) unsent_ += c == '|' ? kLineEnd : std::string_view{&c, 1};
  }

  // "TYPE FLAGS STREAM rest", where the rest is fields, a size, a number or the payload itself.
  void write_frame(std::string_view rest) {
    const std::uint64_t type = take_number(rest, ' ');
    const std::uint64_t flags = take_number(rest, ' ');
    const std::uint64_t stream = take_number(rest, ' ');
    std::string payload{rest};
    if (type == kHeaders) payload = field_block_of(rest);
    if (const auto number = parse_number<std::uint64_t>(rest)) {
      if (type == kData) payload.assign(std::min(*number, kFramePayloadBytesMax), 'x');
      if (type == kReset || type == kWindowUpdate) payload = big_endian(*number, 4);
      if (type == kSettings) payload = big_endian(4, 2) + big_endian(*number, 4);  // The window.
    }
    unsent_ += frame_of(type, flags, stream, payload);
  }

  // Those set from now on expire in the next turn.
  void shorten_timeouts(std::uint64_t bits) {
    is_disturbed_ = true;
    for (Duration* timeout :
         {&settings_.read_timeout, &settings_.write_timeout, &settings_.keep_alive_timeout}) {
      *timeout = Duration{bits % 2};
      bits /= 2;
    }
  }

  void send_unsent() {
    if (!unsent_.empty()) network_->send(std::exchange(unsent_, {}));
  }

  void end_input() {
    send_unsent();
    network_->send({});
  }

  void drain() {
    if (!server_.draining()) server_.drain([] {}, [this] { is_drained_ = true; });
  }

  void turn() {
    send_unsent();
    network_->run_one_turn(loop_);
  }

  // A stream that awaits its turn renews its timeout, which may be short enough to never rest.
  void settle_down() {
    constexpr unsigned kTurnsMax = 20000;
    send_unsent();
    const Duration write_timeout = std::exchange(settings_.write_timeout, {});
    for (unsigned turns = 0; network_->run_one_turn(loop_); ++turns) REQUIRE(turns < kTurnsMax);
    settings_.write_timeout = write_timeout;
  }

  // Bodies leave in the order of their requests, and whole unless the client prevents it.
  void check_http1_bodies(std::string_view wire) const {
    std::array<std::uint64_t, kPlayedStepsMax> bytes{};
    std::size_t latest = 0;
    while (!wire.empty()) {
      const unsigned byte = static_cast<std::uint8_t>(wire.front());
      const std::size_t run = length_of_run(wire);
      wire.remove_prefix(run);
      if (byte < kFirstFilling) continue;
      REQUIRE(byte - kFirstFilling >= latest && byte - kFirstFilling < answers_.size());
      bytes[latest = byte - kFirstFilling] += run;
    }
    for (std::size_t index = 0; index < answers_.size(); ++index) {
      const PlayedAnswer& answer = answers_[index];
      REQUIRE(bytes[index] <= answer.body_bytes());
      REQUIRE(is_disturbed_ || !answer.was_aborted());
      REQUIRE(is_disturbed_ || !answer.is_whole() || bytes[index] == answer.body_bytes());
    }
  }

  // A stream carries the bytes of one answer, and ends only after all of a whole one.
  void check_frames(std::string_view wire) const {
    std::map<std::uint64_t, std::pair<std::size_t, std::uint64_t>> streams;
    while (wire.size() >= kHttp2FrameHeaderBytes) {
      const std::uint64_t length = take_big_endian(wire, 3);
      const std::uint64_t type = take_big_endian(wire, 1);
      const bool ends_stream = take_big_endian(wire, 1) % 2 == 1;
      const std::uint64_t id = take_big_endian(wire, 4);
      REQUIRE(type <= 9);
      if (length > wire.size()) return;  // The connection closed within it.
      const std::string_view payload = wire.substr(0, length);
      wire.remove_prefix(length);
      if (type != kData) continue;

      if (!payload.empty() && static_cast<std::uint8_t>(payload.front()) >= kFirstFilling) {
        const std::size_t index = static_cast<std::uint8_t>(payload.front()) - kFirstFilling;
        auto& [owner, bytes] = streams.try_emplace(id, index, 0).first->second;
        REQUIRE(owner == index && index < answers_.size() && length_of_run(payload) == length);
        bytes += length;
        REQUIRE(bytes <= answers_[index].body_bytes());
      }
      if (const auto found = streams.find(id); ends_stream && found != streams.end()) {
        const PlayedAnswer& answer = answers_[found->second.first];
        REQUIRE(answer.is_whole() && found->second.second == answer.body_bytes());
      }
    }
  }

  // In strides, since the fuzzer would spend most of its time tracing single comparisons.
  static std::size_t length_of_run(std::string_view text) {
    std::size_t run = 1;
    for (std::size_t stride = 4 * kKiB; stride > 0; stride /= 8) {
      while (run + stride <= text.size() && text.compare(run - 1, stride, text, run, stride) == 0) {
        run += stride;
      }
    }
    return run;
  }

  TransportSettings settings_ = played_settings();
  std::deque<PlayedAnswer> answers_;
  FakeNetwork* network_;  // The loop's.
  uring::Loop loop_;
  HttpServer server_{loop_, settings_, kPlayedBodyBytesMax, *this, scoreboard()};
  std::string unsent_;
  bool speaks_http2_ = false;
  bool answers_at_once_ = false;
  bool is_disturbed_ = false;
  bool is_drained_ = false;
};

}  // namespace

void fuzz_connection(std::string_view input) {
  ConnectionPlay play{std::make_unique<FakeNetwork>()};
  for (unsigned step = 0; step < kPlayedStepsMax && !input.empty(); ++step) {
    play.step(take_input_line(input));
  }
  play.finish();
}

}  // namespace velocity::fuzz
