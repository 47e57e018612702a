-- SPDX-License-Identifier: BSD-3-Clause
-- TPC-H's 22 business questions in Spark SQL, with the parameters of its validation run.
-- Each ends with a semicolon, and they are in order. :scale is the scale factor.

-- Q1: what has been shipped, by status.
select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
       sum(l_extendedprice * (1 - l_discount)),
       sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
       avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
from lineitem where l_shipdate <= date '1998-09-02'
group by all order by 1, 2;

-- Q2: the cheapest European source of some brass parts.
with offers as (
    select ps_partkey, ps_supplycost, s_acctbal, s_name, s_address, s_phone, s_comment, n_name
    from partsupp join supplier on s_suppkey = ps_suppkey
    join nation on n_nationkey = s_nationkey join region on r_regionkey = n_regionkey
    where r_name = 'EUROPE')
select s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
from part join offers on ps_partkey = p_partkey
where p_size = 15 and p_type like '%BRASS'
  and ps_supplycost = (select min(ps_supplycost) from offers where ps_partkey = p_partkey)
order by 1 desc, 3, 2, 4 limit 100;

-- Q3: the most valuable orders that await shipping.
select l_orderkey, sum(l_extendedprice * (1 - l_discount)), o_orderdate, o_shippriority
from customer join orders on o_custkey = c_custkey join lineitem on l_orderkey = o_orderkey
where c_mktsegment = 'BUILDING'
  and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
group by all order by 2 desc, 3 limit 10;

-- Q4: a quarter's orders with a late item, by priority.
select o_orderpriority, count(*)
from orders semi join lineitem on l_orderkey = o_orderkey and l_commitdate < l_receiptdate
where o_orderdate >= date '1993-07-01' and o_orderdate < date '1993-10-01'
group by all order by 1;

-- Q5: a year's domestic revenue in each Asian nation.
select n_name, sum(l_extendedprice * (1 - l_discount))
from customer join orders on o_custkey = c_custkey join lineitem on l_orderkey = o_orderkey
join supplier on s_suppkey = l_suppkey and s_nationkey = c_nationkey
join nation on n_nationkey = s_nationkey join region on r_regionkey = n_regionkey
where r_name = 'ASIA' and o_orderdate >= date '1994-01-01' and o_orderdate < date '1995-01-01'
group by all order by 2 desc;

-- Q6: what some discounts cost in a year.
select sum(l_extendedprice * l_discount) from lineitem
where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
  and l_discount between 0.05 and 0.07 and l_quantity < 24;

-- Q7: trade between France and Germany, each way and each year.
select seller.n_name, buyer.n_name, year(l_shipdate), sum(l_extendedprice * (1 - l_discount))
from supplier join lineitem on l_suppkey = s_suppkey join orders on o_orderkey = l_orderkey
join customer on c_custkey = o_custkey
join nation seller on seller.n_nationkey = s_nationkey
join nation buyer on buyer.n_nationkey = c_nationkey
where l_shipdate between date '1995-01-01' and date '1996-12-31'
  and (seller.n_name = 'FRANCE' and buyer.n_name = 'GERMANY'
       or seller.n_name = 'GERMANY' and buyer.n_name = 'FRANCE')
group by all order by 1, 2, 3;

-- Q8: Brazil's share of America's market for one type of part.
select year(o_orderdate),
       sum(if(seller.n_name = 'BRAZIL', l_extendedprice * (1 - l_discount), 0))
       / sum(l_extendedprice * (1 - l_discount))
from part join lineitem on l_partkey = p_partkey join supplier on s_suppkey = l_suppkey
join orders on o_orderkey = l_orderkey join customer on c_custkey = o_custkey
join nation buyer on buyer.n_nationkey = c_nationkey
join nation seller on seller.n_nationkey = s_nationkey
join region on r_regionkey = buyer.n_regionkey
where r_name = 'AMERICA' and p_type = 'ECONOMY ANODIZED STEEL'
  and o_orderdate between date '1995-01-01' and date '1996-12-31'
group by all order by 1;

-- Q9: the profit on green parts, by nation and year.
select n_name, year(o_orderdate),
       sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
from part join lineitem on l_partkey = p_partkey join supplier on s_suppkey = l_suppkey
join partsupp on ps_partkey = l_partkey and ps_suppkey = l_suppkey
join orders on o_orderkey = l_orderkey join nation on n_nationkey = s_nationkey
where p_name like '%green%'
group by all order by 1, 2 desc;

-- Q10: the customers who returned most in a quarter.
select c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)), c_acctbal, n_name, c_address,
       c_phone, c_comment
from customer join orders on o_custkey = c_custkey join lineitem on l_orderkey = o_orderkey
join nation on n_nationkey = c_nationkey
where l_returnflag = 'R' and o_orderdate >= date '1993-10-01' and o_orderdate < date '1994-01-01'
group by all order by 3 desc limit 20;

-- Q11: the parts that make up much of Germany's stock.
with stock as (
    select ps_partkey, ps_supplycost * ps_availqty as worth
    from partsupp join supplier on s_suppkey = ps_suppkey join nation on n_nationkey = s_nationkey
    where n_name = 'GERMANY')
select ps_partkey, sum(worth) as total from stock group by ps_partkey
having total > (select sum(worth) * 0.0001 / :scale from stock)
order by 2 desc;

-- Q12: a year's late deliveries by mail and by ship, urgent and not.
select l_shipmode, count_if(o_orderpriority in ('1-URGENT', '2-HIGH')),
       count_if(o_orderpriority not in ('1-URGENT', '2-HIGH'))
from orders join lineitem on l_orderkey = o_orderkey
where l_shipmode in ('MAIL', 'SHIP') and l_shipdate < l_commitdate and l_commitdate < l_receiptdate
  and l_receiptdate >= date '1994-01-01' and l_receiptdate < date '1995-01-01'
group by all order by 1;

-- Q13: how many customers have each number of ordinary orders.
with placed as (
    select c_custkey, count(o_orderkey) as number
    from customer
    left join orders on o_custkey = c_custkey and o_comment not like '%special%requests%'
    group by all)
select number, count(*) from placed group by all order by 2 desc, 1 desc;

-- Q14: promoted parts' share of a month's revenue.
select 100.00 * sum(if(p_type like 'PROMO%', l_extendedprice * (1 - l_discount), 0))
       / sum(l_extendedprice * (1 - l_discount))
from lineitem join part on p_partkey = l_partkey
where l_shipdate >= date '1995-09-01' and l_shipdate < date '1995-10-01';

-- Q15: a quarter's best supplier.
with earnings as (
    select l_suppkey, sum(l_extendedprice * (1 - l_discount)) as earned from lineitem
    where l_shipdate >= date '1996-01-01' and l_shipdate < date '1996-04-01'
    group by all)
select s_suppkey, s_name, s_address, s_phone, earned
from supplier join earnings on l_suppkey = s_suppkey
where earned = (select max(earned) from earnings)
order by 1;

-- Q16: how many suppliers without complaints offer each kind of part.
select p_brand, p_type, p_size, count(distinct ps_suppkey)
from partsupp join part on p_partkey = ps_partkey
where p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
  and p_size in (3, 9, 14, 19, 23, 36, 45, 49)
  and ps_suppkey not in (select s_suppkey from supplier
                         where s_comment like '%Customer%Complaints%')
group by all order by 4 desc, 1, 2, 3;

-- Q17: the yearly revenue from very small orders of some parts.
select sum(l_extendedprice) / 7.0
from lineitem join part on p_partkey = l_partkey
where p_brand = 'Brand#23' and p_container = 'MED BOX'
  and l_quantity < (select 0.2 * avg(l_quantity) from lineitem where l_partkey = p_partkey);

-- Q18: the largest orders.
with large as (select l_orderkey from lineitem group by l_orderkey having sum(l_quantity) > 300)
select c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
from customer join orders on o_custkey = c_custkey join lineitem on l_orderkey = o_orderkey
where o_orderkey in (select * from large)
group by all order by 5 desc, 4 limit 100;

-- Q19: the revenue from three kinds of part, flown in and handed over.
select sum(l_extendedprice * (1 - l_discount))
from lineitem join part on p_partkey = l_partkey
where l_shipmode in ('AIR', 'AIR REG') and l_shipinstruct = 'DELIVER IN PERSON'
  and (p_brand = 'Brand#12' and p_size between 1 and 5 and l_quantity between 1 and 11
           and p_container in ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
       or p_brand = 'Brand#23' and p_size between 1 and 10 and l_quantity between 10 and 20
           and p_container in ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
       or p_brand = 'Brand#34' and p_size between 1 and 15 and l_quantity between 20 and 30
           and p_container in ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG'));

-- Q20: Canada's suppliers with too many forest parts.
with surplus as (
    select ps_suppkey from partsupp semi join part on p_partkey = ps_partkey and p_name like 'forest%'
    where ps_availqty > (
        select 0.5 * sum(l_quantity) from lineitem
        where l_partkey = ps_partkey and l_suppkey = ps_suppkey
          and l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'))
select s_name, s_address
from supplier semi join surplus on ps_suppkey = s_suppkey join nation on n_nationkey = s_nationkey
where n_name = 'CANADA'
order by 1;

-- Q21: the Saudi suppliers who alone held up a shared order.
with late as (select l_orderkey, l_suppkey from lineitem where l_receiptdate > l_commitdate)
select s_name, count(*)
from late mine
semi join lineitem other on other.l_orderkey = mine.l_orderkey and other.l_suppkey <> mine.l_suppkey
anti join late also on also.l_orderkey = mine.l_orderkey and also.l_suppkey <> mine.l_suppkey
join supplier on s_suppkey = mine.l_suppkey join orders on o_orderkey = mine.l_orderkey
join nation on n_nationkey = s_nationkey
where o_orderstatus = 'F' and n_name = 'SAUDI ARABIA'
group by all order by 2 desc, 1 limit 100;

-- Q22: well-off customers who have never ordered, by dialling code.
with abroad as (
    select c_custkey, c_acctbal, left(c_phone, 2) as code from customer
    where left(c_phone, 2) in ('13', '17', '18', '23', '29', '30', '31'))
select code, count(*), sum(c_acctbal)
from abroad anti join orders on o_custkey = c_custkey
where c_acctbal > (select avg(c_acctbal) from abroad where c_acctbal > 0)
group by all order by 1;
