<?php

declare(strict_types=1);

require __DIR__ . '/../Beanstalk.php';

const TEXT_BYTES_MAX = 60_000;  // beanstalkd takes 65,535.

$notice = '';
if ($_SERVER['REQUEST_METHOD'] === 'POST') {
    $text = $_POST['text'] ?? null;
    if (!is_string($text) || strlen($text) > TEXT_BYTES_MAX) {
        [$status, $notice] = [400, 'Send a text of at most ' . TEXT_BYTES_MAX . ' bytes.'];
    } else {
        try {
            [$status, $notice] = [202, 'Queued as message ' . (new Beanstalk())->put($text) . '.'];
        } catch (RuntimeException $error) {
            error_log($error->getMessage());
            [$status, $notice] = [503, 'The queue is not available.'];
        }
    }
    http_response_code($status);
}
?>
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Queue</title>
<form method="post">
  <label>Message <input name="text" required autofocus></label>
  <button>Queue it</button>
</form>
<p role="status"><?= htmlspecialchars($notice) ?></p>
</html>
