#include "instances/server/transport/tls_layer.h"

#include <poll.h>

#include "core/base/log.h"

namespace velocity {
namespace {

using tls::kRecordBytes;

constexpr std::size_t kRecordOverheadBytes = 32;

// A handshake starts with the byte 22, and a request with its method.
bool starts_like_http(std::string_view input) { return input[0] >= 'A' && input[0] <= 'Z'; }

std::string plain_http_refusal() {
  constexpr std::string_view kBody =
      "400 Bad Request: plain HTTP was sent to the HTTPS port; use https://\n";
  return fmt::format(
      "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      kBody.size(), kBody);
}

}  // namespace

TlsLayer::TlsLayer(int socket, std::shared_ptr<const tls::Context> context, Counters& counters,
                   Spool& spool)
    : socket_{socket},
      counters_{counters},
      spool_{spool},
      offloads_{context->offloads()},
      session_{std::move(context)} {}

tls::Read TlsLayer::read(std::string_view& input, tls::RecordBuffer& buffer) {
  if (!std::exchange(heard_from_, true) && starts_like_http(input)) {
    refused_ = true;
    session_.output() = plain_http_refusal();
    settle(Path::kFailed);
  }
  if (refused_) return {tls::Read::Kind::kNeedMore};

  const tls::Read read = session_.read(input, buffer);
  if (path_ == Path::kHandshake && established()) {
    settle(offloads_ ? Path::kMovingOutput : Path::kUserspace);
  }
  if (read.kind == tls::Read::Kind::kFailure) may_notify_ = false;
  // An alert is a courtesy, and not worth waiting for room.
  if (const auto alert = session_.take_alert()) (void)tls::send_kernel_alert(socket_, *alert);
  return read;
}

bool TlsLayer::refill(OutputQueue& queue, FileGate& gate) {
  if (!batch_.empty()) return true;
  if (path_ == Path::kMovingOutput && !has_answer()) move_output();
  if (path_ == Path::kUserspace && !queue.empty() && !encrypt(queue, gate)) return false;
  take_batch();
  return true;
}

// Small pieces are joined, so that they share a record. Large ones are encrypted where they lie.
bool TlsLayer::encrypt(OutputQueue& queue, FileGate& gate) {
  static std::array<char, kBatchBytes> joined;
  std::size_t joined_size = 0;
  const std::size_t batch_bytes = spool_.memory_room() >= kBatchBytes ? kBatchBytes : kRecordBytes;
  const auto write = [&](std::string_view plaintext) {
    if (plaintext.size() >= kRecordBytes) {
      session_.output().reserve(batch_bytes + 8 * kRecordOverheadBytes);
    }
    return session_.write(plaintext);
  };

  for (std::size_t room = batch_bytes; room > 0 && !queue.empty();) {
    std::size_t taken = 0;
    if (const auto range = queue.front_file()) {
      const std::size_t wanted = std::min<std::uint64_t>(gate.admit(*range), room);
      if (wanted == 0) break;
      const ssize_t got =
          ::pread(range->fd, &joined[joined_size], wanted, static_cast<off_t>(range->offset));
      // The file has shrunk, and the promised length can no longer be kept.
      if (got <= 0) return false;
      taken = got;
      joined_size += taken;
    } else if (iovec piece{}; queue.gather({&piece, 1}).pieces > 0) {
      const std::string_view bytes{static_cast<char*>(piece.iov_base),
                                   std::min(piece.iov_len, room)};
      if (joined_size % kRecordBytes == 0 && bytes.size() >= kRecordBytes) {
        taken = bytes.size() - bytes.size() % kRecordBytes;
        if (!write({joined.data(), std::exchange(joined_size, 0)})) return false;
        if (!write(bytes.substr(0, taken))) return false;
      } else {
        taken = bytes.copy(&joined[joined_size], kRecordBytes - joined_size % kRecordBytes);
        joined_size += taken;
      }
    }
    queue.consume(taken);
    room -= taken;
  }
  return write({joined.data(), joined_size});
}

// A send points into the batch, so the session gets a string of its own to append to meanwhile.
void TlsLayer::take_batch() {
  if (batch_.empty()) batch_.swap(session_.output());
  batch_charge_.set(batch_.empty() ? 0 : batch_.capacity());
}

void TlsLayer::consume(std::size_t bytes) {
  sent_ += bytes;
  if (sent_ < batch_.size()) return;
  std::string{}.swap(batch_);
  batch_charge_.set(0);
  sent_ = 0;
}

bool TlsLayer::finish(bool orderly) {
  if (orderly && may_notify_ && established()) {
    if (kernel_sends()) {
      const Result<> sent = tls::send_kernel_alert(socket_, tls::kCloseNotify);
      if (!sent && sent.error().code == EAGAIN) return false;
    } else {
      if (path_ == Path::kMovingOutput) settle(Path::kUserspace);
      session_.write_close_notify();
    }
    may_notify_ = false;
  }
  return send_at_once();
}

bool TlsLayer::send_at_once() {
  for (take_batch(); !batch_.empty(); take_batch()) {
    const std::string_view bytes = unsent();
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) return errno != EAGAIN;
    consume(sent);
  }
  return true;
}

void TlsLayer::move_output() {
  const auto keys = session_.keys(tls::Direction::kSend);
  if (!keys) return settle(Path::kUserspace);
  if (const Result<> given = tls::give_to_kernel(socket_, tls::Direction::kSend, *keys); !given) {
    // ENOTCONN only means that the client has closed its side already.
    static log::Throttle throttle;
    if (given.error().code != ENOTCONN && throttle.allows(Clock::now())) {
      log::warning("a connection is encrypted in userspace: {}", given.error().message);
    }
    return settle(Path::kUserspace);
  }
  session_.stop_writing();
  settle(session_.may_change_keys() ? Path::kKernelSend : Path::kMovingInput);
}

void TlsLayer::move_input() {
  const auto keys = session_.keys(tls::Direction::kReceive);
  const bool moved = keys && tls::give_to_kernel(socket_, tls::Direction::kReceive, *keys);
  settle(moved ? Path::kKernelBoth : Path::kKernelSend);
}

// A socket that reports room has enough of it for the held records too, and close_notify pushes
// them out. Asking costs a system call, which small responses share.
bool TlsLayer::kernel_may_hold_records() {
  if (unchecked_bytes_ < kRecordBytes) return false;
  pollfd room{.fd = socket_, .events = POLLOUT};
  if (::poll(&room, 1, 0) == 0) return true;
  unchecked_bytes_ = 0;
  return false;
}

void TlsLayer::settle(Path path) {
  path_ = path;
  if (path == Path::kFailed) counters_.tls_handshake_failures.add();
  if (path == Path::kUserspace) counters_.tls_userspace.add();
  if (path == Path::kKernelSend) counters_.tls_kernel_send.add();
  if (path == Path::kKernelBoth) counters_.tls_kernel_both.add();
}

// A load balancer's check, which connects and says nothing, is no failure.
void TlsLayer::count_if_unsettled() {
  if (path_ == Path::kHandshake && heard_from_) settle(Path::kFailed);
  if (path_ == Path::kMovingOutput) settle(Path::kUserspace);
  if (path_ == Path::kMovingInput) settle(Path::kKernelSend);
}

}  // namespace velocity
