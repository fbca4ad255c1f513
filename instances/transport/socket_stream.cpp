#include "instances/transport/socket_stream.h"

#include <sys/sendfile.h>

#include "core/base/log.h"
#include "core/system/socket_address.h"

namespace velocity {
namespace {

Endpoint describe(int socket, decltype(::getsockname) get_name) {
  SocketAddress address;
  if (get_name(socket, address.data(), &address.size) != 0) return {};
  return {address.host(), address.port()};
}

}  // namespace

SocketStream::SocketStream(StreamServices& services, Fd socket,
                           std::shared_ptr<const tls::Context> /*tls*/, Owner& owner)
    : services_{services},
      owner_{&owner},
      socket_{services.loop, std::move(socket)},
      output_{services.spool},
      receive_{services.loop,
               [this](int result, std::string_view bytes) { on_received(result, bytes); }},
      send_{services.loop, [this](int result, std::string_view) { on_sent(result); }},
      writable_{services.loop,
                [this](int, std::string_view) {
                  full_ = false;
                  pump_.schedule();
                }},
      pump_{services.loop, [this] { pump(); }},
      stall_{services.loop, [this] { owner_->on_broken(); }},
      file_gate_{services.loop, services.helpers, pump_} {
  resume_input();
}

void SocketStream::resume_input() {
  if (!input_ended_ && !closing_) receive_.receive(socket_.borrow());
}

void SocketStream::on_received(int result, std::string_view bytes) {
  if (result > 0) return owner_->on_bytes(bytes);
  if (result == -ECANCELED) return;
  input_ended_ = true;
  result == 0 ? owner_->on_input_end() : owner_->on_broken();
}

void SocketStream::pump() {
  if (send_.active()) return;
  if (closing_) {
    output_.clear();
    return owner_->on_closed();
  }
  if (full_) return wait_for_room();
  if (output_.empty()) return owner_->on_output_drained();
  if (const auto range = output_.front_file()) return send_file(*range);
  send_memory();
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
  if (closing_) return pump_.schedule();
  if (result < 0 && result != -EAGAIN) return owner_->on_broken();
  if (result >= 0) {
    output_.consume(result);
    stall_.cancel();
  }

  full_ = result < 0 || std::cmp_less(result, offered_bytes_);
  if (full_) return wait_for_room();
  if (!output_.empty()) return pump_.schedule();
  writable_.forget();
  owner_->on_output_drained();
}

void SocketStream::wait_for_room() {
  writable_.watch_writable(socket_.borrow());
  if (stall_.deadline() == kNever)
    stall_.set(deadline_after(services_.loop.now(), services_.settings.write_timeout));
  if (auto spilled = output_.spill(); !spilled) {
    static log::Throttle throttle;
    if (throttle.allows(services_.loop.now())) {
      log::error("a slow client holds its worker: {}", spilled.error().message);
    }
  }
}

void SocketStream::end_output() { ::shutdown(socket_.borrow(), SHUT_WR); }

void SocketStream::close() {
  if (std::exchange(closing_, true)) return;
  receive_.forget();
  writable_.forget();
  stall_.cancel();
  pump_.schedule();
}

void SocketStream::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.borrow(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

// Asked for late, because a connection that fetches only files never needs them.
const Endpoints& SocketStream::endpoints() {
  if (!endpoints_) {
    endpoints_ = {describe(socket_.borrow(), ::getpeername),
                  describe(socket_.borrow(), ::getsockname)};
  }
  return *endpoints_;
}

}  // namespace velocity
