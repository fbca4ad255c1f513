<?php

use Illuminate\Database\Migrations\Migration;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Schema;

return new class extends Migration {
    public function up(): void
    {
        Schema::create('articles', function (Blueprint $table): void {
            $table->id();
            $table->string('title');
            $table->text('body');
        });
        $article = fn (int $number) => ['title' => "Article $number", 'body' => str_repeat('Words. ', 100)];
        DB::table('articles')->insert(array_map($article, range(1, 20)));
    }
};
