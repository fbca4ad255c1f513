<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>Hello from Velocity</title>
  <link rel="icon" href="data:,">
  <link rel="stylesheet" href="/style.css">
  <script src="/countdown.js" defer></script>
</head>
<body>
  <h1>Hello, <?= escape($name === '' ? 'world' : $name) ?>!</h1>
  <p>Velocity ran this page and served its style sheet, with no nginx or php-fpm in between.</p>

  <form>
    <label for="name">Your name</label>
    <input id="name" name="name" value="<?= escape($name) ?>">
    <button>Greet me</button>
  </form>

  <dl>
    <?php foreach ($facts as $label => $fact) : ?>
      <dt><?= escape($label) ?></dt>
      <dd><?= escape($fact) ?></dd>
    <?php endforeach ?>
  </dl>

  <p><button id="launch">Stream a countdown</button> <output id="count"></output></p>

  <p>Edit <code>examples/hello/views/home.php</code> and reload, or serve your own application
    with <code>scripts/run --root=DIR</code>.</p>
</body>
</html>
