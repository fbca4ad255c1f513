// A real pool, whose workers say what the input tells them to, in any order. Whatever that is, each
// client gets one well-opened answer or a cut, and the pool serves on once the workers behave.
//
// Each line is a step. A line of text has '|' for CRLF.
//   q METHOD                        a client sends a request
//   x INDEX, l INDEX                that client leaves, or returns its loans
//   w INDEX                         that worker does the steps below
//   t                               takes the next request
//   d OFFSET TEXT, h OFFSET TEXT    writes to the ring's data, or over its header
//   r FLAGS OFFSET HEAD BODY TEXT   sends a report
//   p TEXT                          sends any packet
//   k                               dies
#include "instances/server/pool/pool.h"

#include <sys/socket.h>

#include <csignal>
#include <deque>
#include <list>

#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

class PoolClient final : public Exchange {
 public:
  explicit PoolClient(std::string_view method) : request_{.method = method, .target = "/"} {}

  void leave() {
    if (!std::exchange(has_ended, true)) responder_->on_abort();
    return_loans();
  }
  void return_loans() {
    while (!loans_.empty()) loans_.pop_front();
  }

  int status = 0;
  std::string received;
  bool has_ended = false;
  bool is_whole = false;

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return {}; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }
  void set_responder(Responder& responder) override { responder_ = &responder; }

  void send_interim(const ResponseHead& head) override {
    REQUIRE(takes(head) && head.status < 200);
  }
  void start(const ResponseHead& head) override {
    REQUIRE(takes(head) && head.status >= 200);
    status = head.status;
  }
  void write(std::string_view bytes) override {
    REQUIRE(status != 0 && !has_ended);
    if (bytes.empty()) return;
    received += bytes.substr(0, kKiB);
    [[maybe_unused]] const volatile char last = bytes.back();  // It must be mapped too.
  }
  void write(Loan loan) override {
    write(loan.bytes());
    loans_.push_back(std::move(loan));
  }
  void write(std::shared_ptr<const FileContent>, std::uint64_t, std::uint64_t) override {
    REQUIRE(false);
  }
  void finish() override {
    REQUIRE(status != 0 && !std::exchange(has_ended, true));
    is_whole = true;
  }
  void cut() override { REQUIRE(!std::exchange(has_ended, true)); }

  [[nodiscard]] bool takes(const ResponseHead& head) const {
    return status == 0 && !has_ended && std::ranges::all_of(head.fields, [](const Field& field) {
             return is_token(field.name) && is_one_line(field.value);
           });
  }

  RequestHead request_;
  Endpoints endpoints_;
  RequestRecord record_;
  Responder* responder_ = nullptr;
  std::deque<Loan> loans_;
};

struct PlayedWorker {
  pid_t pid;
  Fd channel;
  SharedMapping ring;

  [[nodiscard]] RingHeader& header() const { return *reinterpret_cast<RingHeader*>(ring.data()); }

  void write(std::size_t offset, std::string_view text) const {
    offset %= kRingMappingBytes;
    text.copy(ring.data() + offset, kRingMappingBytes - offset);
  }
  void send(std::string_view packet) const {
    send_packet(channel.borrow(), packet, {}, MSG_DONTWAIT);
  }

  // The requests of the next packet, if there is one.
  [[nodiscard]] std::vector<std::uint32_t> receive() const {
    static std::array<char, kRequestPacketBytesMax> packet;
    const ssize_t got = ::recv(channel.borrow(), packet.data(), packet.size(), MSG_DONTWAIT);
    std::vector<std::uint32_t> sequences;
    for (std::string_view rest(packet.data(), std::max<ssize_t>(got, 0)); !rest.empty();) {
      const auto request = decode_script_request(take_encoded_request(rest));
      REQUIRE(request);
      sequences.push_back(request->sequence);
    }
    return sequences;
  }

  [[nodiscard]] bool is_dismissed() const {
    char byte = 0;
    return ::recv(channel.borrow(), &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 0;
  }

  void behave() const {
    constexpr std::string_view kHead = "200 OK\r\n";
    for (const std::uint32_t sequence : receive()) {
      std::uint32_t previous = sequence - 1;
      if (!header().taken_sequence.compare_exchange_strong(previous, sequence)) continue;
      write(kRingDataOffset, "200 OK\r\nsound");
      send(bytes_of(Report{Report::kResponseEnds | Report::kScriptEnds, 0, kHead.size(), 5}));
    }
  }
};

// Plays the zygote, the workers and the clients.
class PoolPlay {
 public:
  PoolPlay() {
    auto [near, far] = make_packet_pair().value();
    zygote_.emplace(std::move(far));
    pool_.attach(1, std::move(near));
    settle();
  }

  void take_step(std::string_view line) {
    const char action = take_byte(line);
    take_byte(line);
    if (action == 'q') {
      ask(line == "POST" ? "POST" : line == "HEAD" ? "HEAD" : "GET");
    } else if (action == 'w') {
      chosen_ = take_number(line);
    } else if ((action == 'x' || action == 'l') && !clients_.empty()) {
      PoolClient& client = clients_[take_number(line) % clients_.size()];
      action == 'x' ? client.leave() : client.return_loans();
    } else if (!workers_.empty()) {
      misbehave(*std::next(workers_.begin(), static_cast<long>(chosen_ % workers_.size())), action,
                line);
    }
    settle();
  }

  void check_recovery() {
    while (!workers_.empty()) reap(workers_.front().pid);
    behaves_ = true;
    const PoolClient& last = ask("GET");
    settle_until([&] { return std::ranges::all_of(clients_, &PoolClient::has_ended); });
    REQUIRE(last.is_whole && last.status == 200 && last.received == "sound");

    bool has_stopped = false;
    pool_.stop([&] { has_stopped = true; });
    settle_until([&] { return has_stopped; });
    REQUIRE(workers_.empty() && pool_.figures().pending() == 0);
  }

 private:
  static Scoreboard& scoreboard() {
    static Scoreboard shared = Scoreboard::create(1, nullptr).value();
    return shared;
  }

  static std::string with_line_ends(std::string_view line) {
    std::string text;
    for (const char& c : line) text += c == '|' ? kLineEnd : std::string_view{&c, 1};
    return text;
  }

  PoolClient& ask(std::string_view method) {
    PoolClient& client = clients_.emplace_back(method);
    pool_.run(client, {.document_root = "/srv", .name = "/index.php"});
    return client;
  }

  void misbehave(const PlayedWorker& worker, char action, std::string_view line) {
    const auto number = [&] { return static_cast<std::uint32_t>(take_number(line, ' ')); };
    if (action == 't') {
      std::ignore = worker.receive();
      ++worker.header().taken_sequence;
    } else if (action == 'd' || action == 'h') {
      const std::size_t offset = action == 'd' ? kRingDataOffset + number() : number();
      worker.write(offset, with_line_ends(line));
    } else if (action == 'r') {
      const Report report{number(), number(), number(), number()};
      worker.send(std::string{bytes_of(report)}.append(line));
    } else if (action == 'p') {
      worker.send(line);
    } else if (action == 'k') {
      reap(worker.pid);
    }
  }

  void reap(pid_t pid) {
    if (std::erase_if(workers_, [&](const auto& worker) { return worker.pid == pid; }) > 0) {
      zygote_->send(control::Exited{pid, SIGKILL});
    }
  }

  void obey(Channel::Received& order) {
    if (const auto* kill = std::get_if<control::Kill>(&order.message)) return reap(kill->pid);
    workers_.push_back({++last_pid_, std::move(order.fds[0]),
                        SharedMapping::map(order.fds[1].borrow(), kRingMappingBytes).value()});
    zygote_->send(control::Spawned{std::get<control::Spawn>(order.message).worker, last_pid_, 0});
    workers_.back().send(bytes_of(control::Hello{}));
  }

  // Long enough to replace a worker.
  void settle() {
    constexpr unsigned kTurns = 8;
    for (unsigned turn = 0; turn < kTurns; ++turn) {
      end_of_turn_.set_in({});
      loop_.run();
      while (auto order = zygote_->receive().value()) obey(*order);
      for (auto next = workers_.begin(); next != workers_.end();) {
        const PlayedWorker& worker = *next++;
        if (behaves_) worker.behave();
        if (worker.is_dismissed()) reap(worker.pid);
      }
    }
  }

  // A worker that dies as it starts delays the next on the real clock.
  template <class Condition>
  void settle_until(Condition is_met) {
    const Time deadline = Clock::now() + std::chrono::seconds{20};
    while (!is_met()) {
      REQUIRE(Clock::now() < deadline);
      for (PoolClient& client : clients_) client.return_loans();
      settle();
    }
  }

  uring::Loop loop_{uring::make_epoll_backend().value()};
  uring::Timer end_of_turn_{loop_, [this] { loop_.stop(); }};
  // With a timeout, an input's outcome would depend on the real clock.
  const PoolConfig config_{{.workers = 2, .max_requests = 16, .request_timeout = {}}};
  Scoreboard::Writer figures_ = scoreboard().open_section(0);
  uring::LoopChannel supervisor_{loop_, make_packet_pair().value().first,
                                 [](const control::Message&, PacketFds&) {}, [](const Error&) {}};
  Pool pool_{loop_, config_, supervisor_, figures_, {.pending_max = 4096}};
  std::optional<Channel> zygote_;
  std::list<PlayedWorker> workers_;
  std::deque<PoolClient> clients_;
  std::uint64_t chosen_ = 0;
  pid_t last_pid_ = 1 << 23;  // Above any that Linux gives out.
  bool behaves_ = false;
};

}  // namespace

void fuzz_pool(std::string_view input) {
  constexpr unsigned kStepsMax = 64;
  PoolPlay play;
  for (unsigned step = 0; step < kStepsMax && !input.empty(); ++step) {
    play.take_step(take_input_line(input));
  }
  play.check_recovery();
}

}  // namespace velocity::fuzz
