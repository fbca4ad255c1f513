#include "instances/server/transport/socket_stream.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "core/base/log.h"
#include "core/base/poison.h"
#include "core/codec/proxy_header.h"
#include "core/system/socket_address.h"
#include "instances/server/transport/stalled_reader.h"
#include "instances/server/transport/tls_layer.h"

namespace velocity {
namespace {

// How long an ending connection waits on its client, for the sake of an alert or a refusal.
constexpr Duration kLastWordsPatience = std::chrono::seconds{5};
// Fewer are cheaper to copy than to send with a system call of their own.
constexpr std::size_t kDirectSendBytesMin = 16 * kKiB;

Endpoint describe(int socket, decltype(::getsockname) get_name) {
  SocketAddress address;
  if (get_name(socket, address.data(), &address.size) != 0) return {};
  return {address.host(), address.port()};
}

}  // namespace

SocketStream::SocketStream(StreamServices& services, Fd socket,
                           std::shared_ptr<const tls::Context> tls, Owner& owner)
    : services_{services},
      owner_{&owner},
      socket_{services.loop, std::move(socket)},
      output_{services.spool, [this] { flush(); }},
      receive_{services.loop,
               [this](int result, std::string_view bytes) { on_received(result, bytes); }},
      send_{services.loop, [this](int result, std::string_view) { on_sent(result); }},
      writable_{services.loop,
                [this](int, std::string_view) {
                  full_ = false;
                  pump_.schedule();
                }},
      pump_{services.loop, [this] { pump(); }},
      stall_{services.loop, [this] { on_stalled(); }},
      file_gate_{services.loop, services.helpers, pump_} {
  if (tls) {
    tls_ = std::make_unique<TlsLayer>(socket_.borrow(), std::move(tls), services.counters,
                                      services.spool);
    stall_.set(deadline_after(services.loop.now(), services.settings.read_timeout));
  }
  resume_input();
}

SocketStream::~SocketStream() = default;

bool SocketStream::may_speak_http2() const { return !tls_ || tls_->agreed_on_http2(); }

bool SocketStream::in_handshake() const { return tls_ && !tls_->established(); }

// Input

void SocketStream::pause_input() {
  input_paused_ = true;
  receive_.stop();
}

void SocketStream::resume_input() {
  input_paused_ = false;
  if (input_ended_ || closing_ || (tls_ && tls_->wants_to_move_input())) return;
  receive_.receive(socket_.borrow());
}

void SocketStream::on_received(int result, std::string_view bytes) {
  const bool is_ciphertext = tls_ && !tls_->kernel_receives();
  if (result > 0 && proxy_bytes_) return read_proxy_header(bytes);
  if (result > 0) return is_ciphertext ? decrypt(bytes) : owner_->on_bytes(bytes);
  if (result == -ECANCELED) return move_input_to_kernel();
  if (result == -EIO && tls_ && !is_ciphertext) {
    return end_input(tls::take_kernel_close_notify(socket_.borrow()));
  }
  // Many clients leave without close_notify, and HTTP's framing shows a request that was cut.
  end_input(result == 0 && !in_handshake());
}

void SocketStream::read_proxy_header(std::string_view bytes) {
  const std::size_t earlier_bytes = proxy_bytes_->size();
  auto parsed = parse_proxy_header(
      proxy_bytes_->append(bytes.substr(0, kProxyHeaderBytesMax - earlier_bytes)));
  if (!parsed) {
    static log::Throttle throttle;
    if (throttle.allows(services_.loop.now())) {
      log::warning("{} must begin with a PROXY header (Q.webserver.proxy.protocol), but {}",
                   endpoints().remote.address, parsed.error().message);
    }
    return end_input(false);
  }
  if (!*parsed) return;

  proxy_bytes_.reset();
  auto& [size, client, server, secure] = **parsed;
  if (!client.address.empty()) {
    endpoints_ = {{std::move(client.address), client.port},
                  {std::move(server.address), server.port},
                  secure || tls_ != nullptr};
  }
  bytes.remove_prefix(size - earlier_bytes);
  if (!bytes.empty()) tls_ ? decrypt(bytes) : owner_->on_bytes(bytes);
}

void SocketStream::decrypt(std::string_view ciphertext) {
  using Kind = tls::Read::Kind;
  static tls::RecordBuffer buffer;
  const BufferInUse in_use{buffer};
  while (!ciphertext.empty() && !closing_) {
    const bool was_in_handshake = in_handshake();
    const auto [kind, plaintext] = tls_->read(ciphertext, buffer);
    const bool handshake_ended = was_in_handshake && !in_handshake();
    if (handshake_ended) stall_.cancel();
    if (handshake_ended || tls_->has_answer()) pump_.schedule();
    // At the end of the turn, the client would also have waited for all other handshakes in it.
    if (was_in_handshake && kind == Kind::kNeedMore && !send_.active()) tls_->send_at_once();

    if (kind == Kind::kData) {
      owner_->on_bytes(plaintext);
    } else if (kind != Kind::kNeedMore) {
      return end_input(kind == Kind::kEnd);
    } else if (tls_->refused()) {
      return;
    }
  }
}

void SocketStream::end_input(bool orderly) {
  input_ended_ = true;
  receive_.forget();
  orderly ? owner_->on_input_end() : owner_->on_broken();
}

// A receive that is under way may have taken ciphertext already, so it must end first.
void SocketStream::move_input_to_kernel() {
  if (!tls_ || !tls_->wants_to_move_input() || closing_) return;
  if (input_ended_) return tls_->count_if_unsettled();
  if (receive_.active()) return receive_.stop();
  tls_->move_input();
  if (!input_paused_) resume_input();
}

// Output

void SocketStream::write(std::string_view bytes) {
  const bool is_idle = !send_.active() && !full_ && !closing_;
  if (bytes.size() >= kDirectSendBytesMin && is_idle && !tls_ && output_.is_one_text_at_most()) {
    bytes.remove_prefix(send_at_once(bytes));
  }
  if (!bytes.empty()) output_.text() += bytes;
}

// After the queue's text. It returns how many have left, and a failure is for pump() to find.
std::size_t SocketStream::send_at_once(std::string_view bytes) {
  const OutputQueue::Gathered queued = output_.gather(pieces_);
  pieces_[queued.pieces] = {const_cast<char*>(bytes.data()), bytes.size()};
  message_ = {.msg_iov = pieces_.data(), .msg_iovlen = queued.pieces + 1};
  const ssize_t result = ::sendmsg(socket_.borrow(), &message_, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (result <= 0) return 0;
  stall_.cancel();
  const auto sent = static_cast<std::size_t>(result);
  output_.consume(std::min(sent, queued.bytes));
  return sent - std::min(sent, queued.bytes);
}

std::uint64_t SocketStream::unsent_bytes() const {
  return output_.count_bytes() + (tls_ ? tls_->unsent().size() : 0);
}

bool SocketStream::is_delivering() {
  int bytes = 0;
  if (::ioctl(socket_.borrow(), SIOCOUTQ, &bytes) != 0 || bytes == 0) return false;
  const Time now = services_.loop.now();
  if (std::exchange(undelivered_bytes_, bytes) != bytes) delivered_at_ = now;
  return now < deadline_after(delivered_at_, services_.settings.write_timeout);
}

void SocketStream::pump() {
  if (send_.active()) return;
  if (closing_) return finish_closing();
  if (full_) return wait_for_room();
  // A report of room could overtake that of a short send by another thread, and none would follow.
  if (is_one_of_many_) writable_.forget();
  if (tls_ && !tls_->kernel_sends() && pump_tls()) return;
  if (output_.empty()) return on_drained();
  if (const auto range = output_.front_file()) return send_file(*range);
  send_memory();
}

// False when what remains to do is the same as without TLS.
bool SocketStream::pump_tls() {
  if (!tls_->refill(output_, file_gate_)) {
    owner_->on_broken();
  } else if (tls_->kernel_sends()) {
    move_input_to_kernel();
    return false;
  } else if (!tls_->unsent().empty()) {
    send_ciphertext();
  } else if (output_.empty() && !in_handshake()) {
    return false;
  } else {
    // The client's next flight or the file gate will call again.
    writable_.forget();
    if (tls_->refused()) {
      ::shutdown(socket_.borrow(), SHUT_WR);
      stall_.set(std::min(stall_.deadline(), services_.loop.now() + kLastWordsPatience));
    }
  }
  return true;
}

void SocketStream::send_ciphertext() {
  const std::string_view bytes = tls_->unsent();
  pieces_[0] = {const_cast<char*>(bytes.data()), bytes.size()};
  offered_bytes_ = bytes.size();
  message_ = {.msg_iov = pieces_.data(), .msg_iovlen = 1};
  send_.send(socket_.borrow(), message_);
}

void SocketStream::send_memory() {
  const OutputQueue::Gathered gathered = output_.gather(pieces_);
  offered_bytes_ = gathered.bytes;
  message_ = {.msg_iov = pieces_.data(), .msg_iovlen = gathered.pieces};
  send_.send(socket_.borrow(), message_, gathered.more_follows ? MSG_MORE : 0);
}

void SocketStream::send_file(const OutputQueue::FileRange& range) {
  const std::uint64_t length = file_gate_.admit(range);
  if (length == 0) return;
  auto offset = static_cast<off_t>(range.offset);
  const ssize_t sent = ::sendfile(socket_.borrow(), range.fd, &offset, length);
  // The file has shrunk, and the promised length can no longer be kept.
  if (sent == 0) return owner_->on_broken();
  // A short sendfile does not prove the socket full; only EAGAIN does.
  offered_bytes_ = 0;
  on_sent(sent < 0 ? -errno : sent);
}

void SocketStream::on_sent(std::int64_t result) {
  const bool was_ciphertext = tls_ && !tls_->kernel_sends();
  if (result >= 0) {
    was_ciphertext ? tls_->consume(result) : output_.consume(result);
    if (tls_ && !was_ciphertext) tls_->note_kernel_sent(result);
    if (!in_handshake()) stall_.cancel();
  }
  if (closing_) return pump_.schedule();
  if (result < 0 && result != -EAGAIN) return owner_->on_broken();

  full_ = result < 0 || std::cmp_less(result, offered_bytes_);
  if (full_) return wait_for_room();
  if (was_ciphertext || !output_.empty()) return flush();
  on_drained();
}

void SocketStream::on_drained() {
  const bool is_ending = output_state_ == OutputState::kEnding;
  if (tls_) {
    full_ = tls_->kernel_may_hold_records() || (is_ending && !tls_->finish(!cut_));
    if (full_) return wait_for_room();
    stall_.cancel();
  }
  writable_.forget();
  if (is_ending) {
    output_state_ = OutputState::kEnded;
    ::shutdown(socket_.borrow(), SHUT_WR);
  }
  owner_->on_output_drained();
}

void SocketStream::wait_for_room() {
  writable_.watch_writable(socket_.borrow());
  if (stall_.deadline() == kNever)
    stall_.set(deadline_after(services_.loop.now(), services_.settings.write_timeout));
  if (is_one_of_many_) return;
  if (auto spilled = output_.spill(); !spilled) {
    const log::ApplicationScope scope{owner_->application()};
    static log::ApplicationThrottles throttle;
    if (throttle.allows(services_.loop.now())) {
      log::error("a slow client holds its worker: {}", spilled.error().message);
    }
  }
}

void SocketStream::on_stalled() {
  if (!closing_ && full_) {
    const log::ApplicationScope scope{owner_->application()};
    log_stalled_reader(endpoints().remote, services_.settings.write_timeout, services_.loop.now());
  }
  if (!closing_) return owner_->on_broken();
  cut_ = true;
  pump_.schedule();
}

// The end

void SocketStream::end_output() {
  if (!tls_ && output_.empty()) {
    ::shutdown(socket_.borrow(), SHUT_WR);
  } else if (output_state_ == OutputState::kOpen) {
    output_state_ = OutputState::kEnding;
    pump_.schedule();
  }
}

void SocketStream::close() {
  if (std::exchange(closing_, true)) return;
  receive_.forget();
  writable_.forget();
  stall_.cancel();
  if (tls_) tls_->count_if_unsettled();
  pump_.schedule();
}

void SocketStream::finish_closing() {
  if (!output_.empty()) cut_ = true;
  output_.clear();
  if (tls_ && !tls_->finish(!cut_) && !cut_) {
    writable_.watch_writable(socket_.borrow());
    if (stall_.deadline() == kNever) stall_.set_in(kLastWordsPatience);
    return;
  }
  writable_.forget();
  stall_.cancel();
  owner_->on_closed();
}

void SocketStream::reset() {
  cut_ = true;
  // A failed handshake has no response to disown, and a reset could overtake its alert.
  if (!in_handshake()) {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket_.borrow(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }
  close();
}

// Asked for late, because a connection that fetches only files never needs them.
const Endpoints& SocketStream::endpoints() {
  if (!endpoints_) {
    endpoints_ = {describe(socket_.borrow(), ::getpeername),
                  describe(socket_.borrow(), ::getsockname), tls_ != nullptr};
    // A Unix socket knows only the name that it was bound by, which leads through a descriptor.
    if (std::string& local = endpoints_->local.address; local.starts_with("unix:")) {
      local = "unix:" + services_.settings.socket;
    }
  }
  return *endpoints_;
}

}  // namespace velocity
