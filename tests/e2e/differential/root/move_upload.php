<?php

require __DIR__ . '/lib/support.php';

leave_note('left', $_FILES['left']['tmp_name']);
reply([
    'moved' => move_uploaded_file($_FILES['kept']['tmp_name'], scratch('kept')),
    'moved_again' => move_uploaded_file($_FILES['kept']['tmp_name'], scratch('again')),
    'moved_other_file' => move_uploaded_file(scratch('left'), scratch('other')),
]);
