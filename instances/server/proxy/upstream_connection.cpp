#include "instances/server/proxy/upstream_connection.h"

#include "instances/shared/config/descriptor_limits.h"

namespace velocity {
namespace {

constexpr std::size_t kReadBytes = 64 * kKiB;
constexpr int kReadsPerTurn = 4;
constexpr std::size_t kKeptOutputBytesMax = 4 * kKiB;
constexpr Duration kKeptLifetime = std::chrono::seconds{30};
// An upstream closes an idle connection after some seconds (gunicorn 2, Node 5), and a request
// that crosses that close is lost. So one that cannot be repeated takes none that has waited long.
constexpr Duration kSurelyKeptFor = std::chrono::seconds{1};

}  // namespace

UpstreamConnection::UpstreamConnection(UpstreamPool& pool, Fd socket, AddressList addresses,
                                       User& user)
    : pool_{pool},
      addresses_{std::move(addresses)},
      user_{&user},
      socket_{pool.loop_, std::move(socket)},
      send_{pool.loop_, [this](int result, std::string_view) { on_send_result(result); }},
      writable_{pool.loop_,
                [this](int, std::string_view) {
                  writable_.forget();
                  send();
                }},
      readable_{pool.loop_, [this](int, std::string_view) { receive(); }},
      idle_limit_{pool.loop_, [this] { close(); }} {
  message_.msg_iov = &piece_;
  message_.msg_iovlen = 1;
}

// Sending

void UpstreamConnection::write(std::initializer_list<std::string_view> pieces) {
  if (output_ >= Output::kEnding) return;
  for (const std::string_view piece : pieces) queued_ += piece;
  send();
}

void UpstreamConnection::end_output() {
  if (output_ != Output::kOpen) return;
  output_ = Output::kEnding;
  send();
}

// A socket that is still connecting answers a send with EAGAIN, or with why it has failed.
void UpstreamConnection::send() {
  if (send_.active() || writable_.active()) return;
  if (sent_ == sending_.size()) {
    sent_ = 0;
    sending_.clear();
    if (sending_.capacity() > kKeptOutputBytesMax) sending_.shrink_to_fit();
    if (!queued_.empty()) sending_.swap(queued_);
  }
  if (!sending_.empty()) {
    piece_ = {sending_.data() + sent_, sending_.size() - sent_};
    send_.send(socket_.borrow(), message_);
  } else if (output_ == Output::kEnding) {
    output_ = Output::kEnded;
    ::shutdown(socket_.borrow(), SHUT_WR);
  }
}

void UpstreamConnection::on_send_result(int result) {
  if (input_ == Input::kClosed) return pool_.discard(*this);
  if (result == -EAGAIN) return writable_.watch_writable(socket_.borrow());
  if (result < 0 && output_ == Output::kUntried) return user_->on_ended(-result);

  if (result < 0) {
    output_ = Output::kEnded;
    sent_ = sending_.size();
    queued_.clear();
  } else {
    sent_ += result;
    if (output_ == Output::kUntried) output_ = Output::kOpen;
    if (input_ == Input::kNotYet) resume_input();
  }
  send();
  user_->on_sent();
}

// Receiving

void UpstreamConnection::pause_input() {
  input_ = Input::kPaused;
  readable_.forget();
}

void UpstreamConnection::resume_input() {
  input_ = Input::kWatched;
  readable_.watch_readable(socket_.borrow());
}

// It reads for itself, because a multishot receive would hand over megabytes before it could be
// paused, for each client that is slow.
void UpstreamConnection::receive() {
  std::string& buffer = pool_.buffer_;
  buffer.resize(kReadBytes);
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    const ssize_t got = ::recv(socket_.borrow(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return;
    if (user_ == nullptr) return close();
    if (got <= 0) return user_->on_ended(got == 0 ? 0 : errno);
    user_->on_received({buffer.data(), static_cast<std::size_t>(got)});
    const bool has_emptied_socket = std::cmp_less(got, buffer.size());
    if (input_ != Input::kWatched || (user_ == nullptr && has_emptied_socket)) return;
  }
  // The others have their turn, and a new watch reports what is left.
  pause_input();
  resume_input();
}

bool UpstreamConnection::is_quiet() const {
  char byte = 0;
  return ::recv(socket_.borrow(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

// Between requests, and after the last

void UpstreamConnection::keep(KeptConnections& kept) {
  if (pool_.kept_count_ == kIdleUpstreamConnectionsMax) pool_.kept_.front()->close();
  user_ = nullptr;
  output_ = Output::kUntried;
  kept_since_ = pool_.loop_.now();
  kept.push_back(upstream_link_);
  pool_.kept_.push_back(pool_link_);
  ++pool_.kept_count_;
  idle_limit_.set_in(kKeptLifetime);
  resume_input();
}

void UpstreamConnection::stop_keeping() {
  if (pool_link_.linked()) --pool_.kept_count_;
  pool_link_.unlink();
  upstream_link_.unlink();
  idle_limit_.cancel();
}

void UpstreamConnection::close() {
  user_ = nullptr;
  input_ = Input::kClosed;
  stop_keeping();
  readable_.forget();
  writable_.forget();
  // Otherwise the kernel has yet to read its bytes.
  if (!send_.active()) pool_.discard(*this);
}

// The pool

UpstreamConnection& UpstreamPool::adopt(Fd socket, AddressList addresses,
                                        UpstreamConnection::User& user) {
  UpstreamConnection& connection =
      connections_.emplace(*this, std::move(socket), std::move(addresses), user);
  scoreboard_.gauges().upstream_connections.set(connections_.size());
  return connection;
}

UpstreamConnection* UpstreamPool::reuse(KeptConnections& kept, const AddressList& addresses,
                                        bool is_repeatable, UpstreamConnection::User& user) {
  while (UpstreamConnection* connection = kept.back()) {
    if (!is_repeatable && loop_.now() > connection->kept_since_ + kSurelyKeptFor) break;
    if (connection->addresses_ != addresses || (!is_repeatable && !connection->is_quiet())) {
      connection->close();
      continue;
    }
    connection->stop_keeping();
    connection->user_ = &user;
    return connection;
  }
  return nullptr;
}

void UpstreamPool::discard(UpstreamConnection& connection) {
  connections_.discard(connection);
  scoreboard_.gauges().upstream_connections.set(connections_.size());
}

}  // namespace velocity
