<?php

use Illuminate\Database\Migrations\Migration;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Schema;

return new class extends Migration {
    public function up(): void
    {
        Schema::create('sessions', function (Blueprint $table): void {
            $table->string('id')->primary();
            $table->longText('payload');
            $table->integer('last_activity')->index();
            $table->foreignId('user_id')->nullable()->index();
            $table->ipAddress()->nullable();
            $table->text('user_agent')->nullable();
        });
        Schema::create('settings', function (Blueprint $table): void {
            $table->string('name')->primary();
            $table->text('value');
        });
        DB::table('settings')->insert(['name' => 'app.name', 'value' => 'Visitors']);
    }
};
