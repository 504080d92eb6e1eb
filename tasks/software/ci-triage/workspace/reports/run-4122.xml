<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-3">
  <properties><property name="branch" value="main"/><property name="commit" value="5eb561a"/></properties>
  <testcase classname="cart" name="test_add_item" time="0.86"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="1.44"/>
  <testcase classname="cart" name="test_totals" time="0.48"/>
  <testcase classname="export" name="test_csv_header" time="0.60"/>
  <testcase classname="export" name="test_large_file" time="1.96"><error message="OSError: [Errno 28] No space left on device"/></testcase>
  <testcase classname="tax" name="test_rounding" time="1.04"/>
  <testcase classname="tax" name="test_reverse_charge" time="1.10"/>
  <testcase classname="search" name="test_ranking" time="0.02"/>
  <testcase classname="search" name="test_typo_tolerance" time="0.83"/>
  <testcase classname="auth" name="test_token_refresh" time="1.16"/>
  <testcase classname="auth" name="test_lockout" time="0.04"><failure message="TimeoutError: account still open after 5 attempts"/></testcase>
  <testcase classname="mail" name="test_digest" time="1.23"/>
  <testcase classname="mail" name="test_unsubscribe" time="1.26"/>
</testsuite>
